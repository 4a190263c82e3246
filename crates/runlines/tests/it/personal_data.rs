//! `import` stores no personal data.

use serde_json::json;

use crate::secrets::assert_absent_under;
use crate::support::Project;

const REAL: [&str; 5] = ["4111111111111111", "4111-1111", "ann@", "ann-shop", "Kowalski"];
const IMPORT: &str = "import ../log.json --personal-field surname";

/// With a folder `shop` to import into, beside the log and the user's home.
fn project() -> Project {
    let arguments = json!({"card": 4111111111111111_u64, "surname": "Kowalski"}).to_string();
    let call = json!({"id": "1", "function": {"name": "charge", "arguments": arguments}});
    let log = json!({"messages": [
        {"role": "system", "content": "The customer is ann@shop.com."},
        {"role": "user", "content": "4111-1111-1111-1111, ann@shop.com, Kowalski"},
        {"role": "assistant", "content": "One moment, ann@shop.com.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "{\"receipt_to\": \"ann@shop.com\"}"},
        {"role": "assistant", "content": "Charged 4111111111111111."},
    ]});
    let project = Project::new().with_file("log.json", log.to_string());
    let home = project.path("home");
    project.with_env("HOME", home.display())
}

/// Imports in `folder`, and gives the summary and the drafted suite.
fn import(project: &Project, folder: &str, more: &str) -> (String, String) {
    fs_err::create_dir_all(project.path(folder)).unwrap();
    drop(fs_err::remove_file(project.path(folder).join("s.yaml")));
    let line = format!("{IMPORT} --to-suite s.yaml {more}");
    let output =
        project.command(line.split_whitespace()).current_dir(project.path(folder)).output();
    let ran = crate::support::Ran::from(output.unwrap()).exits(0);
    (ran.stderr, project.read(format!("{folder}/s.yaml")))
}

#[test]
fn no_file_has_a_real_value_or_the_key_and_each_project_has_its_own_values() {
    let project = project();
    let (summary, suite) = import(&project, "shop", "");
    assert!(
        summary.contains("Replaced 1 email address, 1 card number, 1 other value"),
        "{summary}"
    );
    let keys = fs_err::read_dir(project.path("home/.runlines/import-keys")).unwrap().flatten();
    let key = keys.map(|file| project.read(file.path())).find(|key| key.len() > 60).unwrap();
    assert_absent_under(&[&REAL[..], &[key.trim()]].concat(), &project.path("shop"));

    assert_eq!(import(&project, "shop", "").1, suite);
    assert_ne!(import(&project, "other", "").1, suite);
    assert_eq!(import(&project.with_env("RUNLINES_IMPORT_KEY", key), "other", "").1, suite);
}

#[test]
fn personal_data_can_be_kept_and_a_bad_key_or_pattern_is_refused() {
    let project = project();
    project.run("import log.json --personal-pattern (").exits(2).tells("unclosed group");
    let project = project.with_env("RUNLINES_IMPORT_KEY", "short");
    project.run("import log.json").exits(2).tells("too short");
    assert_eq!(project.last_run(), None);
    project.run("import log.json --keep-personal-data").exits(0);
    assert!(project.messages()[0].contains("4111-1111-1111-1111, ann@shop.com"));
}
