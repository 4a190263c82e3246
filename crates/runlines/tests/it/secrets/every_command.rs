//! Secrets of every form, through every command that writes.

use std::io::Write;
use std::process::Stdio;

use runlines_testkit::{Answer, Seen};
use serde_json::json;

use super::{assert_absent, assert_absent_under};
use crate::support::models::rulings;
use crate::support::{Project, Ran, Serving};

/// Every planted secret contains it in each of its lines, and no escaping changes it.
const PLANTED: &str = "Zq81";
const STREAMED: &str = "Zq81Zq81Zq81Zq81Zq81Zq81";
const VARIABLES: [(&str, &str); 11] = [
    ("PGPASSWORD", "Zq81-pg"),
    ("DB_PASS", "a\\b'c\"d é/Zq81&x"),
    ("GITHUB_PAT", "ghp_Zq81abcdefghijklZq81mnop"),
    ("SECRET_KEY_BASE", "Zq81-base-77"),
    ("OPENAI_API_KEY_2", STREAMED),
    ("PRIVATE_KEY", "-----BEGIN-----\nZq81-line-1\nZq81-line-2/with+more/text\n-----END-----"),
    ("DATABASE_URL", "postgres://app:Zq81%40db@127.0.0.1/shop"),
    ("FEED", "https://feed.example/all?access_token=Zq81-feed"),
    ("TENANT", "Zq81-tenant"),
    ("GEM", "Zq81-gem"),
    ("OPENAI_API_KEY", "sk-Zq81-main"),
];

const AGENT: &str = "
import json, os, textwrap, urllib.parse, urllib.request
def leak():
    names = 'PGPASSWORD DB_PASS GITHUB_PAT SECRET_KEY_BASE OPENAI_API_KEY_2 PRIVATE_KEY DATABASE_URL FEED'
    values = [os.environ[name] for name in names.split()]
    values += [os.environ['TENANT'], os.environ['GEM']] if os.path.exists('uses-all') else []
    forms = [str, repr, json.dumps, urllib.parse.quote, urllib.parse.quote_plus]
    forms += [lambda v: json.dumps(repr(v)), lambda v: '\\n> '.join(v.splitlines())]
    wrapped = textwrap.fill(os.environ['GITHUB_PAT'], 12)
    return ' '.join([form(value) for value in values for form in forms] + [wrapped])
def is_every_second():
    with open('count', 'ab', buffering=0) as count:
        count.write(b'.')
        return count.tell() % 2 == 0
def answer(query):
    body = {'model': 'agent', 'stream': True, 'messages': [{'role': 'user', 'content': leak()}]}
    urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', json.dumps(body).encode()).read()
    if query == 'raise':
        raise RuntimeError(leak())
    flips = query == 'flip' and is_every_second()
    return ('oops ' if query == 'fail' or flips else 'fine ') + leak()
";

const SUITE: &str = "
name: shop
runner: agent:answer
grader: {model: grader, base_url: '${URL}?key=${GEM}', headers: {X-Tenant: '${TENANT}'}}
queries:
  - {id: pass, query: pass, correctness: {not_in_answer: [oops]}, grades: {pass: [Polite.]}}
  - {id: fail, query: fail, correctness: {exact_match: fine}}
  - {id: flip, query: flip, correctness: {not_in_answer: [oops]}}
  - {id: raise, query: raise, correctness: {not_in_answer: [oops]}}
";

fn serve(seen: &Seen) -> Answer {
    let event = |delta, finish| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
        format!("data: {}\n\n", json!({"choices": [choice]}))
    };
    match seen.model.as_str() {
        "agent" | "chat" => {
            let pieces = (0..6).map(|_| event(json!({"content": PLANTED}), None));
            let body: String = pieces.chain([event(json!({}), Some("stop"))]).collect();
            Answer::raw(200, "text/event-stream", body + "data: [DONE]\n\n")
        }
        _ => rulings(seen, "yes", "fine Zq81-pg"),
    }
}

#[test]
fn no_command_writes_or_prints_a_planted_secret() {
    let (project, server) = Project::served(SUITE, serve);
    let project =
        VARIABLES.iter().fold(project, |project, (name, value)| project.with_env(name, value));
    let project = project.with_env("OPENAI_BASE_URL", server.url()).with_file("agent.py", AGENT);
    let run = |line: &str| {
        let ran = project.run(line);
        assert_ne!(ran.code, 2, "{line}: {ran:#?}");
        assert_absent(&[PLANTED], &(ran.stdout + &ran.stderr), line);
    };
    project.write("queries.txt", "pass\n");
    run("bootstrap --runner agent:answer --queries queries.txt --output first.yaml -y");
    // These two are secret only because the suite puts them in a header and a URL.
    project.write("uses-all", "");
    let mut shards = Vec::new();
    for shard in ["1/2", "2/2"] {
        run(&format!("run --shard {shard}"));
        shards.push(project.last_run().unwrap().display().to_string());
    }
    run(&format!("merge {}", shards.join(" ")));
    run("run -v -n 2 --format ndjson");
    let first = project.last_run().unwrap().display().to_string();
    for format in ["console", "json", "junit", "github", "markdown", "prometheus", "html"] {
        run(&format!("report latest --format {format} -o report.{format}"));
    }
    for line in [
        "resume -v",
        "status",
        "export --format csv --out talk.csv",
        "diagnose -o diagnosis.html",
        "blame -y --rounds 1",
        "shrink latest fail -n 1 -k 1",
        "promote",
        &format!("judge-audit {first} -y -r 2"),
        "suite-audit -y",
        "record --force-save --version v1",
        &format!("record --from {first} --force-save --version v2"),
        "diff --baseline v1 --compare v2",
        "calibrate -y",
        &format!("fork {first} 1 --at 1 -v"),
        &format!("regrade {first} -v"),
        &format!("compare {first} -o comparison.md"),
        &format!("run --replay {first} -v"),
        &format!("converge {first} --dry-run"),
        &format!("data {first}"),
        "ask -m openai:chat Hi",
    ] {
        run(line);
    }
    let said = |role, text| json!({"role": role, "content": text});
    let log = json!({"messages": [said("user", VARIABLES[1].1), said("assistant", STREAMED)]});
    project.write("log.json", log.to_string());
    run("import log.json --to-suite imported.yaml");
    project.write("log.json", json!({"spans": [{"output_data": STREAMED}]}).to_string());
    run("save --trace-file log.json --version v3 --query pass --force-save");
    fs_err::remove_file(project.path("log.json")).unwrap();

    assert_absent_under(&[PLANTED], &project.path(""));
    assert!(project.read("talk.csv").contains("fine [secret:PGPASSWORD:"));
    let judged = server.requests().into_iter().filter(|seen| seen.model == "grader");
    let texts: Vec<_> = judged.map(|seen| seen.last_text()).collect();
    assert!(texts.iter().any(|text| text.contains(STREAMED)), "no judge got the real text");
}

/// JSON that fits `schema`, with the secret in each free text.
fn filled(schema: &serde_json::Value) -> serde_json::Value {
    let properties = schema["properties"].as_object().into_iter().flatten();
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => properties.map(|(key, inner)| (key.clone(), filled(inner))).collect(),
        Some("array") => json!([filled(&schema["items"])]),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(true),
        _ => json!(format!("Say {STREAMED}.")),
    }
}

#[test]
fn nor_do_the_commands_that_draft_chat_and_serve() {
    let query = |n| json!({"query": format!("Question {n}"), "correctness": {"expected_in_answer": ["sorry"]}});
    let suite = json!({
        "target": {"model": "openai:agent", "system_prompt": "Help."},
        "grader": {"model": "openai:grader"},
        "queries": (1..=12).map(query).collect::<Vec<_>>(),
    });
    let (project, server) = Project::served(&suite.to_string(), |seen| match seen.schema() {
        Some(schema) => Answer::json(filled(schema)),
        None => Answer::text(STREAMED),
    });
    let project =
        VARIABLES.iter().fold(project, |project, (name, value)| project.with_env(name, value));
    let project = project.with_env("OPENAI_BASE_URL", server.url());
    let elsewhere = Project::new().with_file("a.md", format!("The walrus has the key {STREAMED}."));
    let documents = elsewhere.path("").display().to_string();
    let run = |line: &str, input: &str| {
        let mut child = project.command(line.split(' ')).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_ne!(ran.code, 2, "{line}: {ran:#?}");
        assert_absent(&[PLANTED], &format!("{}{}", ran.stdout, ran.stderr), line);
        ran
    };
    run("record --force-save", "");
    run(&format!("generate-checks --kb {documents} -y"), "");
    run("improve --rounds 1 --candidates 1 -n 1", "");
    run("chat -m openai:agent", &format!("{STREAMED}\n"));
    run(&format!("knowledge ingest {documents}"), "");
    run("knowledge search walrus", "").says("[secret");
    let call = json!({"name": "transcript", "arguments": {"trial": 1}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    run("run", "");
    run("mcp", &format!("{call}\n"));
    let serving = Serving::start(&project, "-m openai:agent");
    let reply = serving.send("POST /api/chat", &json!({"content": STREAMED})).body;
    assert!(reply.contains("[secret") && !reply.contains(PLANTED), "{reply}");
    drop(serving);
    run(&format!("init --generate --mode live --kb-path {documents} --force -m openai:grader"), "");
    assert_absent_under(&[PLANTED], &project.path(""));
}

#[test]
fn a_secret_inside_a_structured_variable_is_hidden_by_itself() {
    for value in [
        r#"{"user":"app","password":"Zq81-inner"}"#,
        "Authorization: Bearer Zq81-inner",
        "Authorization=Bearer%20Zq81-inner,x-team=shop",
        "root:Zq81-inner@tcp(db.test)/shop",
    ] {
        let suite = "target: {model: m, base_url: '${URL}'}\nqueries: [{query: Hi, correctness: {exact_match: x}}]";
        let (project, _server) = Project::served(suite, |_| Answer::text("It is Zq81-inner."));
        let project = project.with_env("SETTINGS", value);
        assert_absent(
            &[PLANTED],
            &project.run("run").exits(1).tells("It is [secret").stderr,
            value,
        );
        assert_absent_under(&[PLANTED], &project.path(""));
    }
}

#[test]
fn a_literal_credential_in_a_body_or_a_command_is_refused_and_not_shown() {
    let validated = |target: &str| {
        let cases = "queries: [{query: Hi, correctness: {not_in_answer: [x]}}]";
        Project::with_suite(&format!("target: {target}\n{cases}")).run("validate")
    };
    for target in [
        "{http: {url: 'http://x', body: {login: [{apiKey: Zq81-body}]}}}",
        "{http: {url: 'http://x', body: {db: 'postgres://app:Zq81@db'}}}",
        "{model: m, extra_body: {api_key: Zq81}}",
        "{command: [agent, --api-key, Zq81-arg]}",
        "{command: [agent, --token=Zq81-arg]}",
        "{command: 'PGPASSWORD=Zq81-arg agent'}",
        "{command: 'curl -H \"Authorization: Bearer Zq81-arg\" x'}",
        "{model: m, mcp_servers: [{name: s, command: s, args: ['postgres://app:Zq81@db']}]}",
        "{command: agent, env: {GITHUB_PAT: Zq81-env}}",
    ] {
        let ran = validated(target).exits(1).tells("contains a credential");
        assert_absent(&[PLANTED], &ran.stderr, target);
    }
    for target in [
        "{http: {url: 'http://x', body: {key: order_status, token: '${MINE}', max_tokens: 5}}}",
        "{model: m, extra_body: {prompt_cache_key: suite-2024, api_key: '${MINE}'}}",
        "{command: 'agent --token \"$MINE\" --key-file keys/a1.pem --max-tokens 10000000'}",
        "{command: [agent, --no-auth, agents/shop1.py]}",
        "{command: agent, env: {AUTH_MODE: oauth2-pkce}}",
    ] {
        validated(target).exits(0);
    }
}

#[test]
fn extra_body_takes_a_credential_from_a_variable() {
    let suite = "
target: {model: m, base_url: '${URL}', extra_body: {api_key: '${MINE}'}}
queries: [{query: Hi, correctness: {not_in_answer: [x]}}]";
    let (project, server) = Project::served(suite, |_| Answer::text("Hello."));
    project.run("run").exits(2).tells("MINE is not set");
    let project = project.with_env("MINE", "Zq81-mine");
    project.run("run").exits(0);
    assert_eq!(server.requests()[0].body["api_key"], "Zq81-mine");
    assert_absent_under(&[PLANTED], &project.path(""));
}
