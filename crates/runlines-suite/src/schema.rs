//! The JSON Schema of the native format.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::error::Problem;
use crate::native::SuiteFile;

/// For editors: every key of a suite file, with what it means.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(close)).into_generator();
    let mut schema = generator.into_root_schema_for::<SuiteFile>().to_value();
    schema["title"] = "runlines suite".into();
    schema
}

/// Refuses unknown keys, and allows the short forms, as the loader does.
fn close(schema: &mut schemars::Schema) {
    schema.remove("default");
    let Some(Value::Object(keys)) = schema.get_mut("properties") else { return };
    if keys.contains_key("few_shot_examples") {
        let file =
            json!({"type": "string", "description": "A file with the judge's only ground truth."});
        keys.insert("context_file".into(), file);
    }
    let has = |key| keys.contains_key(key);
    let types = match (has("few_shot_examples") || has("attach"), has("equals")) {
        (true, _) => Some(json!(["object", "string", "null"])),
        (_, true) => Some(json!(["object", "string", "number", "boolean", "array"])),
        _ => None,
    };
    // The other keys beside `prompts` are the names of variants.
    if !has("transport") && !has("prompts") {
        schema.insert("additionalProperties".into(), false.into());
    }
    if let Some(types) = types {
        schema.insert("type".into(), types);
    }
}

/// If the problem is a key that is valid elsewhere, the hint says where.
pub(crate) fn with_rightful_place(problem: Problem) -> Problem {
    let Some(key) = &problem.unknown_key else { return problem };
    let mut places = Vec::new();
    find_places(&schema(), key, "at the top level", &mut places);
    if places.is_empty() {
        return problem;
    }
    places.truncate(4);
    let near = problem.hint.as_deref().filter(|hint| hint.ends_with('?')).unwrap_or_default();
    let hint = format!("{near} `{key}` belongs {}", places.join(" or "));
    problem.hint(hint.trim_start())
}

fn find_places(schema: &Value, key: &str, place: &str, places: &mut Vec<String>) {
    for (name, child) in schema["properties"].as_object().into_iter().flatten() {
        if name == key && !places.iter().any(|found| found == place) {
            places.push(place.to_owned());
        }
        find_places(child, key, &format!("under `{name}`"), places);
    }
    let options = schema["anyOf"].as_array().into_iter().flatten();
    for child in options.chain(schema.get("items")).chain(schema.get("additionalProperties")) {
        find_places(child, key, place, places);
    }
}
