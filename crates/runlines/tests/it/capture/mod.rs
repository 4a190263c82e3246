//! The proxy, with agents that need no SDK.

mod providers;
mod replay;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use runlines_testkit::{Answer, Server};
use serde_json::json;

use crate::support::Project;

const KEY: &str = "sk-test-0123456789";
const CLIENT: &str = "
import json, os, urllib.request
def post(text, path='/chat/completions', **more):
    body = {'model': 'gpt-4o-mini', 'messages': [{'role': 'user', 'content': text}], **more}
    headers = {'Authorization': 'Bearer ' + os.environ['OPENAI_API_KEY']}
    request = urllib.request.Request(os.environ['OPENAI_BASE_URL'] + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request)
def ask(text):
    return json.load(post(text))['choices'][0]['message']['content']
";
const SAYS_OK: &str = "correctness: {expected_in_answer: [ok]}";

fn project(url: &str, agent: &str, checks: &str) -> Project {
    Project::with_suite(&format!("runner: agent:answer\nqueries:\n  - {{query: Hi, {checks}}}"))
        .with_file("agent.py", format!("{CLIENT}{agent}"))
        .with_env("OPENAI_BASE_URL", url)
        .with_env("OPENAI_API_KEY", KEY)
}

/// A server for what the testkit cannot do: it hands over each connection with its request read.
fn by_hand(serve: impl Fn(usize, TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (index, stream) in listener.incoming().enumerate() {
            let mut reader = BufReader::new(stream.unwrap());
            let head = reader.by_ref().lines().map(Result::unwrap).take_while(|l| !l.is_empty());
            let length = head
                .filter_map(|l| l.strip_prefix("content-length: ")?.parse::<usize>().ok())
                .sum();
            reader.read_exact(&mut vec![0; length]).unwrap();
            serve(index, reader.into_inner());
        }
    });
    url
}

pub(crate) fn wait_until(is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn any_file_contains(path: &Path, text: &str) -> bool {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| any_file_contains(&entry.path(), text)),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    }
}

#[test]
fn a_stream_passes_as_it_comes() {
    let scratch = tempfile::tempdir().unwrap();
    let heard = scratch.path().join("heard");
    let agent = format!(
        "
def answer(query):
    stream = post(query, stream=True)
    first = stream.readline()
    open({}, 'w').close()
    return (first + stream.read()).decode()",
        json!(heard)
    );
    let url = by_hand(move |_, mut stream| {
        let event = |text, end: Option<&str>| json!({"choices": [{"delta": {"content": text}, "finish_reason": end}]});
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
        write!(stream, "{head}\r\n\r\ndata: {}\n\n", event("first", None)).unwrap();
        wait_until(|| heard.exists());
        write!(stream, "data: {}\n\ndata: [DONE]\n\n", event("second", Some("stop"))).unwrap();
    });
    let checks = "correctness: {expected_in_answer: [first, second]}, cost: {max_llm_calls: 1}";
    project(&url, &agent, checks).run("run --fail-on-warn").exits(0);
}

#[test]
fn a_reply_that_is_cut_off_breaks_for_the_agent_and_is_not_kept() {
    let url = by_hand(|index, mut stream| {
        let head = "HTTP/1.1 200 OK\r\ncontent-length: 4\r\nconnection: close";
        write!(stream, "{head}\r\n\r\n{}", if index == 0 { "\"o" } else { "\"ok\"" }).unwrap();
    });
    let agent = "
import http.client
def answer(query):
    try:
        return json.load(post(query, '/embeddings'))
    except (OSError, http.client.HTTPException):
        return json.load(post(query, '/embeddings'))";
    let project = project(&url, agent, SAYS_OK);
    project.run("run").exits(0);
    project.run("run --replay latest").exits(0);
}

#[test]
fn what_was_not_observed_satisfies_no_rule() {
    let server = Server::start(|_| Answer::text("ok"));
    for rule in ["path: {forbidden_tools: [refund]}", "cost: {max_llm_calls: 1, hard: true}"] {
        let checks = format!("{SAYS_OK}, {rule}");
        project(&server.url(), "answer = ask", &checks).run("run").exits(0);
        let unseen = project(&server.url(), "answer = lambda query: 'ok'", &checks);
        unseen.run("run").exits(3).tells("not observed");
    }
}

#[test]
fn max_calls_is_kept_though_the_agent_swallows_the_refusal() {
    let server = Server::start(|_| Answer::text("ok"));
    let agent = "
def answer(query):
    for step in range(10):
        try:
            ask(query)
        except OSError:
            pass
    return 'ok'";
    let project = project(&server.url(), agent, SAYS_OK);
    project.run("run --max-calls 3 --count 4").exits(3).tells("budget of 3 calls");
    assert_eq!(server.requests().len(), 3);
    project.run("resume --max-calls 41").exits(0);
    assert_eq!(server.requests().len(), 40);
}

#[test]
fn the_key_reaches_the_model_and_no_file() {
    let server = Server::start(|seen| Answer::text(format!("ok {}", seen.last_text())));
    let agent = "answer = lambda query: ask(os.environ['OPENAI_API_KEY'])";
    let project = project(&server.url(), agent, SAYS_OK);
    assert!(!project.run("run --format json").exits(0).stdout.contains(KEY));
    project.run("record --from latest").exits(0);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(any_file_contains(&project.path("runs"), "ok [secret:OPENAI_API_KEY:"));
    assert!(!any_file_contains(&project.path(""), KEY));
}

#[test]
fn nothing_goes_upstream_under_replay() {
    let server = Server::start(|seen| Answer::text(format!("ok {}", seen.index)));
    let agent = "
try:
    ask('warm up')
except OSError as error:
    open('refusal', 'wb').write(error.read())
open('key', 'w').write(os.environ['OPENAI_API_KEY'])
answer = lambda query: ask(query) + ask(query)
";
    let project = project(&server.url(), agent, "correctness: {exact_match: ok 1ok 2}");
    let live = project.run("run").exits(0).run_dir();
    let replay = format!("run --replay {}", live.file_name().unwrap().display());
    project.run(&replay).exits(0);
    assert!(project.read("refusal").contains("as at import"));
    assert_eq!(project.read("key"), "replay");

    project.write("agent.py", format!("{CLIENT}answer = lambda query: ask(query + ' there')"));
    project.run(&replay).exits(3).tells("no recording").tells("\"Hi\"").tells("\"Hi there\"");
    assert_eq!(server.requests().len(), 3);
}
