//! Input far past the limits is refused by name, under caps on memory and CPU time.
#![cfg(unix)]

use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use runlines_testkit::Answer;

use crate::support::{Project, Ran};

const QUERY: &str = "
queries: [{query: Hi, correctness: {expected_in_answer: [Hello]}}]
run: {max_retries_per_turn: 0}
";
const MODEL: &str = "target: {model: agent, base_url: '${URL}'}";
const HTTP: &str = "target: {http: {url: '${URL}/chat', body: '{{ message }}', reply: text}}";

fn capped(project: &Project, line: &str) -> Ran {
    let inner = project.command(line.split_whitespace());
    Command::new("sh")
        .args(["-c", "ulimit -d 400000 && ulimit -t 20 && exec \"$@\"", "sh"])
        .arg(inner.get_program())
        .args(inner.get_args())
        .current_dir(project.path(""))
        .env_clear()
        .envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .stdin(Stdio::null())
        .output()
        .unwrap()
        .into()
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// Answers one request with `start`, and then with `piece` for as long as it is read.
fn endless(content_type: &str, start: &str, piece: &str, pause: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let head = format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n\r\n{start}");
    let piece = piece.to_owned();
    std::thread::spawn(move || -> std::io::Result<()> {
        let (mut socket, _) = listener.accept()?;
        let _request = socket.read(&mut [0; 4096])?;
        socket.write_all(head.as_bytes())?;
        loop {
            socket.write_all(piece.as_bytes())?;
            std::thread::sleep(pause);
        }
    });
    url
}

#[test]
fn an_alias_bomb_is_refused() {
    let mut suite = String::from("a0: &a0 [lol, lol, lol, lol, lol, lol, lol, lol, lol]\n");
    for level in 1..30 {
        let aliases = vec![format!("*a{}", level - 1); 9].join(", ");
        suite += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    capped(&Project::with_suite(&suite), "run").exits(2).tells("aliases");
}

#[test]
fn a_file_of_a_gigabyte_is_refused_unread() {
    let project = Project::with_suite(&format!("{MODEL}{QUERY}"));
    for (file, line, limit) in [
        ("big.yaml", "run big.yaml", "64 MiB"),
        ("big.json", "import big.json", "line 1 column 1"),
        (".env", "run", "64 MiB"),
    ] {
        fs_err::File::create(project.path(file)).unwrap().set_len(1 << 30).unwrap();
        capped(&project, line).exits(2).tells(limit);
    }
}

#[test]
fn an_endless_reply_is_refused() {
    let text = "x".repeat(1 << 16);
    let event = format!(
        "data: {{\"text\":\"{text}\",\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\n\n"
    );
    for target in [MODEL, HTTP] {
        for (content_type, start, piece) in
            [("application/json", "{\"text\": \"", &text), ("text/event-stream", "", &event)]
        {
            let url = endless(content_type, start, piece, Duration::ZERO);
            let project = Project::with_suite(&format!("{target}{QUERY}")).with_env("URL", url);
            capped(&project, "run").exits(3).tells("32 MiB");
        }
    }
    let program = format!("target: {{command: [cat, /dev/zero]}}{QUERY}");
    capped(&Project::with_suite(&program), "run").exits(3).tells("32 MiB");
}

#[test]
fn a_reply_that_trickles_forever_times_out() {
    for target in [MODEL, HTTP] {
        let url = endless("text/event-stream", "", ": wait\n\n", Duration::from_millis(20));
        let project = Project::with_suite(&format!("{target}{QUERY}")).with_env("URL", url);
        let ran = capped(&project, "run --per-turn-timeout-seconds 0.5");
        ran.exits(3).tells("target error").tells("timeout");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = nested(200_000);
    let suite = Project::with_suite(&format!("name: {deep}"));
    capped(&suite, "run").exits(2).tells("64");
    capped(&Project::new().with_file("deep.json", &deep), "import deep.json")
        .exits(2)
        .tells("recursion limit");

    for target in [MODEL, HTTP] {
        let body = format!(
            "{{\"text\": {deep}, \"choices\": [{{\"message\": {{\"content\": {deep}}}}}]}}"
        );
        let (project, _server) = Project::served(&format!("{target}{QUERY}"), move |_| {
            Answer::raw(200, "application/json", body.clone())
        });
        capped(&project, "run").exits(3).tells("recursion limit");
    }
}

/// The journal nests what it stores a few levels deeper, and must still be able to read it.
#[test]
fn nesting_just_inside_the_limit_leaves_the_run_readable() {
    for depth in [110, 118, 122, 124] {
        let call = format!(r#"{{"name": "look", "arguments": {}}}"#, nested(depth));
        let answer = format!(r#"{{"reply": "Hello", "tool_calls": [{call}]}}"#);
        let suite = format!("target: {{command: [sh, -c, 'read line; cat answer']}}{QUERY}");
        let project = Project::with_suite(&suite).with_file("answer", answer + "\n");
        let code = project.run("run").code;
        assert!([0, 3].contains(&code));
        let report = project.run("report latest --format json").exits(0).json();
        assert_eq!(report["exit_code"], code, "{depth}");
    }
}
