use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use runlines_testkit::{Answer, Server};
use serde_json::{Value, json};

use crate::import::outcomes;
use crate::support::Project;

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The status line of the answer.
pub(crate) fn export(port: u16, encoding: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let head = format!(
        "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Encoding: {encoding}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer.lines().next().unwrap().to_owned()
}

fn tool_span(trace: &str, parent: &str, tool: &str) -> Vec<u8> {
    let attribute = |key, text| json!({"key": key, "value": {"stringValue": text}});
    let attributes =
        [attribute("gen_ai.operation.name", "execute_tool"), attribute("gen_ai.tool.name", tool)];
    let span = json!({"traceId": trace, "spanId": "00000000000000a1", "parentSpanId": parent, "name": tool, "attributes": attributes});
    json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).to_string().into()
}

#[test]
fn spans_join_the_trial_whose_traceparent_they_carry() {
    let port = free_port();
    let agent = Server::start(move |seen| {
        let ids: Vec<_> = seen.headers["traceparent"].split('-').collect();
        let (asked, stranger) = (seen.last_text(), tool_span(&"1".repeat(32), ids[2], "wipe"));
        let parent = if asked == "orphan" { "00000000000000ff" } else { ids[2] };
        let own = tool_span(ids[1], parent, &asked);
        let sent = [("identity", &stranger), ("identity", &own), ("gzip", &own), ("br", &own)];
        let statuses = sent.map(|(encoding, body)| export(port, encoding, body)[9..12].to_owned());
        Answer::text(statuses.join(" "))
    });
    let model = json!({"model": "agent", "base_url": agent.url()});
    let http = json!({"http": {
        "url": format!("{}/chat/completions", agent.url()),
        "body": {"messages": "{{ messages }}"},
        "reply": "choices.0.message.content",
    }});
    for target in [model, http] {
        let suite = json!({
            "target": target,
            "run": {"otlp": true, "otlp_port": port, "otlp_wait_seconds": 0.3},
            "defaults": {"path": {"forbidden_tools": ["wipe"]}},
            "queries": [{"query": "search"}, {"query": "wipe"}, {"query": "orphan"}],
        });
        let report = Project::with_suite(&suite.to_string()).run("run --format json").json();
        assert_eq!(outcomes(&report), ["search: pass", "wipe: fail", "orphan: error"]);
        assert_eq!(report["results"][0]["answer"], "200 200 400 415");
    }
}

#[test]
fn a_body_that_inflates_past_the_limit_is_refused() {
    let port = free_port();
    let mut mebibyte = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    mebibyte.write_all(&vec![b' '; 1 << 20]).unwrap();
    let body = mebibyte.finish().unwrap().repeat(65);
    let agent = Server::start(move |_| Answer::text(export(port, "gzip", &body)));
    let suite = json!({
        "target": {"model": "agent", "base_url": agent.url()},
        "run": {"otlp_port": port, "otlp_wait_seconds": 0.01},
        "queries": [{"query": "Hi", "correctness": {"expected_in_answer": ["413"]}}],
    });
    Project::with_suite(&suite.to_string()).run("run").exits(0);
}

#[tokio::test]
async fn two_casts_share_a_fixed_port() {
    let text = format!(
        "target: {{model: 'fake:target'}}\nrun: {{otlp_port: {}}}\nqueries: [{{query: Hi}}]",
        free_port()
    );
    let suite = runlines_suite::load_text(&text, "suite.yaml".as_ref()).unwrap().suite;
    let prepared =
        || runlines_engine::PreparedSuite::new(suite.clone().into(), Default::default(), None);
    let _first = prepared().await.unwrap();
    assert_eq!(prepared().await.err().map(|error| error.to_string()), None);
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
fn the_python_sdk_sends_its_spans_late_and_compressed() {
    let suite = json!({
        "target": {
            "runner": "agent:run",
            "python": std::env::var("RUNLINES_TEST_PYTHON").unwrap(),
            "env": {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"},
        },
        "run": {"otlp": true, "parallelism": 2, "count": 2},
        "defaults": {"path": {"forbidden_tools": ["wipe"]}},
        "queries": [{"query": "search"}, {"query": "wipe"}],
    });
    let project = Project::with_suite(&suite.to_string())
        .with_file("agent.py", include_str!("../fixtures/traced_agent.py"));
    let report: Value = project.run("run --format json").exits(1).json();
    assert_eq!(outcomes(&report), ["search: pass pass", "wipe: fail fail"]);
    assert_eq!(report["spend"]["target"]["input_tokens"], 4 * 30);
}
