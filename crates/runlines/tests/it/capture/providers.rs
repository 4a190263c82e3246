//! What is special to a provider or a transport.

use std::io::{Read, Write};

use runlines_testkit::{Answer, Server};
use serde_json::json;

use super::{SAYS_OK, any_file_contains, by_hand, project};

const SEND: &str = "
def send(variable, path, body, **headers):
    request = urllib.request.Request(os.environ[variable] + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request).read()
";
const SECRET: &str = "made-up:secret:0123456789";

#[test]
fn gemini_is_captured_and_its_key_in_the_query_is_not_kept() {
    let server = Server::start(|_| Answer::tool_call("refund", json!({"id": 7})));
    let agent = format!(
        "{SEND}
def answer(query):
    path = '/models/gemini-3.5-flash:generateContent?key=' + os.environ['GEMINI_API_KEY']
    send('GEMINI_API_BASE', path, {{'contents': [{{'parts': [{{'text': query}}]}}]}})
    return 'ok'"
    );
    let project = project(&server.url(), &agent, "path: {forbidden_tools: [refund]}")
        .with_env("GEMINI_API_BASE", server.url().replace("/v1", ""))
        .with_file(".env", "GEMINI_API_KEY=AIza-made-up-0123456789");
    project.run("run").exits(1).tells("refund");
    let path = "/v1beta/models/gemini-3.5-flash:generateContent?key=AIza-made-up-0123456789";
    assert_eq!(server.requests()[0].path, path);
    assert!(!any_file_contains(&project.path("runs"), "AIza"));
    project.write(".env", "");
    project.run("run --replay latest").exits(1).tells("refund");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn bedrock_is_signed_again_only_as_the_agent_and_a_replay_withholds_its_key() {
    let server = Server::start(|_| Answer::text(format!("ok {SECRET}")));
    let agent = format!(
        "{SEND}
def answer(query):
    open('secret', 'w').write(os.environ['AWS_SECRET_ACCESS_KEY'])
    scope = os.environ.get('OTHER', os.environ['AWS_ACCESS_KEY_ID']) + '/20260101/eu-west-1/bedrock/aws4_request'
    body = {{'messages': [{{'role': 'user', 'content': [{{'text': query}}]}}]}}
    frames = send('AWS_ENDPOINT_URL_BEDROCK_RUNTIME', '/model/m/converse-stream', body,
        Authorization=f'AWS4-HMAC-SHA256 Credential={{scope}}, SignedHeaders=host, Signature=0')
    open('frames', 'w').write(frames.hex())
    return 'ok'"
    );
    let project = project(&server.url(), &agent, SAYS_OK)
        .with_env("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", server.url().replace("/v1", ""))
        .with_env("AWS_ACCESS_KEY_ID", "AKIDTEST")
        .with_env("AWS_SECRET_ACCESS_KEY", SECRET);
    project.run("run").exits(0);
    let signature = &server.requests()[0].headers["authorization"];
    assert!(signature.contains("/eu-west-1/bedrock/") && !signature.ends_with("Signature=0"));
    assert!(!any_file_contains(&project.path("runs"), "0123456789"), "the stream had it in pieces");

    let frames = project.read("frames");
    project.run("run --replay latest").exits(0);
    assert_eq!((project.read("secret"), project.read("frames")), ("replay".into(), frames));

    project.with_env("OTHER", "AKIDOTHER").run("run").exits(3).tells("`capture: false`");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_websocket_passes_unread_and_a_replay_refuses_it() {
    let url = by_hand(|_, mut stream| {
        let head = "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket";
        write!(stream, "{head}\r\n\r\n").unwrap();
        let mut heard = [0; 2];
        stream.read_exact(&mut heard).unwrap();
        stream.write_all(&heard).unwrap();
    });
    let agent = "
import socket, urllib.parse
def answer(query):
    if os.path.exists('plain'):
        return ask(query)
    url = urllib.parse.urlparse(os.environ['OPENAI_BASE_URL'])
    link = socket.create_connection((url.hostname, url.port)).makefile('rwb', 0)
    link.write(f'GET {url.path}/responses HTTP/1.1\\r\\nHost: x\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n'.encode())
    if b' 101 ' not in link.readline():
        return 'ok, but refused'
    while link.readline().strip():
        pass
    link.write(b'ok')
    return link.read().decode()";
    project(&url, agent, "correctness: {exact_match: ok}").run("run").exits(0);
    let unseen = project(&url, agent, "path: {forbidden_tools: [refund]}");
    unseen.run("run").exits(3).tells("WebSocket");

    let server = Server::start(|_| Answer::text("ok"));
    let recorded = project(&server.url(), agent, SAYS_OK).with_file("plain", "");
    recorded.run("run").exits(0);
    fs_err::remove_file(recorded.path("plain")).unwrap();
    recorded.run("run --replay latest").exits(3).tells("over a WebSocket");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_upload_of_traces_is_no_model_call() {
    let server = Server::start(|_| Answer::text("ok"));
    let agent = "
def answer(query):
    send('OPENAI_BASE_URL', '/traces/ingest', {'data': os.urandom(8).hex()})
    return ask(query)";
    let checks = "path: {forbidden_tools: [refund]}, cost: {max_llm_calls: 1, hard: true}";
    let project = project(&server.url(), &format!("{SEND}{agent}"), checks);
    project.run("run").exits(0);
    project.run("run --replay latest").exits(0);
    assert_eq!(server.requests().len(), 2);
}
