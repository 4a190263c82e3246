//! Files as people and spreadsheets save them.

use runlines_suite::{LoadOptions, environment, load, table};
use serde_json::json;

use crate::support::{Folder, utf16};

#[test]
fn a_suite_reads_the_same_in_each_encoding() {
    let text = "queries:\n  - query: |\n      Où?\n      Ici.\n";
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(text),
    ] {
        assert_eq!(
            load(&Folder::new().write("s.yaml", bytes)).unwrap().suite.cases[0].query(),
            "Où?\nIci.\n"
        );
    }
    let error = load(&Folder::new().write("s.yaml", b"name: caf\xe9")).unwrap_err();
    assert!(error.to_string().contains("save it as UTF-8"));
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let variants = [
        ("t.csv", b"query,expected_in_answer\n\"a, b\",x\n".to_vec(), 2),
        (
            "t.csv",
            b"Our queries;\r\n\r\nQuery;Expected in answer\r\n;\r\n\r\na, b;x\r\n".to_vec(),
            6,
        ),
        ("t.csv", b"sep=|\nQUERY|expected_in_answer|\na, b|x|".to_vec(), 3),
        ("t.txt", utf16("query\texpected_in_answer\r\na, b\t x \r\n"), 2),
        ("t.jsonl", b"\n{\"Query\": \"a, b\", \"expected_in_answer\": \"x\"}\n\n".to_vec(), 2),
        ("t.json", b"[\n\n{\"query\": \"a, b\",\n\"expected_in_answer\": \"x\"}]".to_vec(), 3),
    ];
    for (name, bytes, line) in variants {
        let rows = table::read(&Folder::new().write(name, bytes), &["query", "expected_in_answer"])
            .unwrap()
            .rows;
        let rows: Vec<_> = rows.iter().map(|row| (row.line, json!(row.cells))).collect();
        assert_eq!(rows, [(line, json!({"query": "a, b", "expected_in_answer": "x"}))]);
    }
}

#[test]
fn rows_become_cases_and_slips_are_refused() {
    let folder = Folder::new();
    let suite =
        "queries:\n- file: t.csv\n  query: Weather in {{ City }}?\n  path: {expected_tools: [sky]}";
    let load = |table: &str| {
        folder.write("t.csv", table);
        folder.load(suite, &LoadOptions::default())
    };
    let case =
        &load("City,not_in_answer,max_tool_calls\n{{ x }},\"a, b|c\",2\n").unwrap().suite.cases[0];
    assert_eq!(case.query(), "Weather in {{ x }}?");
    let expected = json!({"correctness": {"not_in_answer": ["a, b", "c"]}, "path": {"expected_tools": ["sky"], "max_tool_calls": 2}});
    assert_eq!(
        (json!(case.checks), json!(case.place)),
        (expected, json!({"file": "t.csv", "line": 2}))
    );
    for (table, expected) in [
        (
            "city,not_in_answers\na,b",
            "t.csv:1: the column `not_in_answers` is not known; did you mean",
        ),
        ("city,max_tool_calls\na,1\nb,many", "t.csv:3: expected a whole number"),
        ("city\nParis, Texas", "t.csv:2: this row has more cells"),
        ("city,id\n\"a,1\nb,2\n", "t.csv:2: a quote in this row is never closed"),
    ] {
        let message = load(table).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn dotenv_values_are_taken_as_written_and_never_shown() {
    let folder = Folder::new();
    folder.write(".env", utf16("# note\r\nexport RL_A = two words # why\r\nRL_B=pa$s\\word\r\nRL_C='q'\r\nPATH=ours\r\n"));
    let env = environment(folder.0.path()).unwrap();
    assert_eq!(
        ["RL_A", "RL_B", "RL_C"].map(|name| env.get(name).unwrap()),
        ["two words", "pa$s\\word", "q"]
    );
    assert_ne!(env.get("PATH"), Some("ours"));
    folder.write(".env", "A=1\nKEY=\"sk-hush\n");
    let message = environment(folder.0.path()).unwrap_err().to_string();
    assert!(message.contains(".env:2: ") && !message.contains("hush"), "{message}");
}
