use runlines_import::{otlp_spans, read};

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let deep = "[".repeat(10_000);
    let cases: [(&[u8], &str); 7] = [
        (b"", "contains no conversation"),
        (b"\x1f\x8b\x08", "not UTF-8"),
        (b"{\"messages\": []}\n{oops", "line 2 column 2"),
        (deep.as_bytes(), "recursion limit"),
        (br#"[{"messages": []}, {"a": 1}]"#, "record 2 is in no known format; runlines reads mess"),
        (br#"[{"role": "user"}, {"role": "chef"}]"#, r#"a message with the role "chef""#),
        (
            br#"[{"name": "GET /health", "start_time": 1, "end_time": 2}]"#,
            "contains no conversation",
        ),
    ];
    for (file, expected) in cases {
        let error = read(file).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_body_that_is_not_otlp_says_why() {
    let error = |body, content_type| otlp_spans(body, content_type).unwrap_err().to_string();
    assert!(error(b"\x0a\x7f", "application/x-protobuf").contains("not an OTLP trace export"));
    assert!(error(b"[]", "application/json").contains("not an OTLP trace export"));
    assert!(error(b"{}", "text/plain").contains("not as \"text/plain\""));
    assert_eq!(otlp_spans(b"{}", "application/json").unwrap(), []);
}
