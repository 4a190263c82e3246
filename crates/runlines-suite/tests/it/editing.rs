use runlines_core::suite::CaseId;
use runlines_suite::edit::{Editor, Key};
use runlines_suite::{read_yaml, to_yaml};
use serde_json::{Value, json};

use crate::support::{Folder, utf16};

const BEFORE: &str = "# ours
queries:
-   query: one  # first
    tags: [a]  # why
    cost:  # later
    description: |
        Two
        lines

# the second
-   {query: two, path: {}}
-   query: three
    correctness:
        not_in_answer:
        - x # keep";

const AFTER: &str = "# ours
queries:
-   query: one  # first
    tags: [a, b]  # why
    cost:  # later
      max_llm_calls: 3
    description: short
    path:
      max_loops: 2

# the second
-   {query: two, path: {expected_tools: [t]}, tags: [\"no\"]}
-   query: three
    correctness:
        not_in_answer:
        - x # keep
        - \"y: z\"
- query: four";

fn keys(path: &str) -> Vec<Key> {
    path.split('.').map(|step| step.parse::<usize>().map_or(step.into(), Key::from)).collect()
}

#[test]
fn edits_keep_comments_line_endings_and_encoding() {
    let folder = Folder::new();
    let path = folder.write("s.yaml", utf16(&BEFORE.replace('\n', "\r\n")));
    let mut editor = Editor::open(&path).unwrap();
    assert_eq!(editor.case_path(&CaseId("two".into())), Some(keys("queries.1")));
    editor.append(&keys("queries.0.tags"), "b").unwrap();
    editor.set(&keys("queries.0.cost.max_llm_calls"), 3).unwrap();
    editor.set(&keys("queries.0.path.max_loops"), 2).unwrap();
    editor.set(&keys("queries.0.description"), "short").unwrap();
    editor.append(&keys("queries.1.path.expected_tools"), "t").unwrap();
    editor.append(&keys("queries.1.tags"), "no").unwrap();
    editor.append(&keys("queries.2.correctness.not_in_answer"), "y: z").unwrap();
    editor.append(&keys("queries"), json!({"query": "four"})).unwrap();
    assert_eq!(editor.text().replace("\r\n", "\n"), AFTER);
    editor.save().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), utf16(&AFTER.replace('\n', "\r\n")));
}

#[test]
fn an_edit_that_breaks_or_changes_anything_else_is_refused() {
    let folder = Folder::new();
    let text = "queries:\n- query: a\n  tags: &shared [x]\n- query: b\n  tags: *shared\n";
    let path = folder.write("s.yaml", text);
    let mut editor = Editor::open(&path).unwrap();
    assert!(editor.append(&keys("queries.0.tags"), "z").is_err());
    editor.append(&keys("queries.1.tags"), "z").unwrap();
    assert_eq!(editor.text(), text.replace("*shared", "[x, z]"));
    editor.set(&keys("queries.0.typo"), 1).unwrap();
    assert!(editor.save().is_err());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
}

fn any_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    const PIECES: [&str; 18] = [
        "a", "no", "1", " ", "\n", ": ", " #", "'", "\"", "\\", "-", "[", ",", "é", "\t", "\u{85}",
        "?", "null",
    ];
    let text = |random: &mut fastrand::Rng| {
        (0..random.u8(..5)).map(|_| PIECES[random.usize(..18)]).collect::<String>()
    };
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => json!(random.i8(..)),
        1..4 => text(random).into(),
        4 => (0..random.u8(..3)).map(|_| any_value(random, depth - 1)).collect(),
        _ => Value::Object(
            (0..random.u8(..3)).map(|_| (text(random), any_value(random, depth - 1))).collect(),
        ),
    }
}

#[test]
fn any_value_survives_being_written_and_being_set_over_another() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    for _ in 0..500 {
        let document = json!({"staging": any_value(&mut random, 3), "queries": [{"query": "q"}]});
        let path = folder.write("s.yaml", to_yaml(&document));
        assert_eq!(read_yaml::<Value>(&path).unwrap(), document);
        let (mut editor, value) = (Editor::open(&path).unwrap(), any_value(&mut random, 3));
        let result = if random.bool() {
            editor.set(&keys("staging"), value.clone())
        } else {
            editor.append(&keys("staging"), value.clone())
        };
        assert_eq!(result, Ok(()), "{value} into\n{}", editor.text());
    }
}
