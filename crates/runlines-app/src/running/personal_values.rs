//! A check cannot find a value that `import` replaced, so a prohibition of it would always pass.

use std::collections::BTreeSet;

use runlines_core::suite::Suite;
use runlines_import::names_personal_data;
use serde_json::{Value, json};

use crate::Failure;

/// The keys whose text is compared with what the agent said or sent.
const COMPARED: [&str; 6] =
    ["equals", "contains", "not_contains", "regex", "not_in_answer", "value"];

pub(super) fn refuse_in_checks(suite: &Suite) -> Result<(), Failure> {
    let mut texts = BTreeSet::new();
    for case in &suite.cases {
        add_compared(&json!([case.checks, case.per_turn, case.rules]), "", &mut texts);
    }
    match texts.iter().find(|text| names_personal_data(text)) {
        Some(text) => Err(Failure::new(format!(
            "a check looks for `{text}`, and `import` replaced such values in these conversations\nImport them again with --keep-personal-data."
        ))),
        None => Ok(()),
    }
}

fn add_compared(value: &Value, key: &str, texts: &mut BTreeSet<String>) {
    match value {
        Value::String(text) if COMPARED.contains(&key) => drop(texts.insert(text.clone())),
        Value::Array(items) => items.iter().for_each(|item| add_compared(item, key, texts)),
        Value::Object(fields) => fields.iter().for_each(|(key, one)| add_compared(one, key, texts)),
        _ => {}
    }
}
