//! The benchmark server, as a process. The formats are tested where a client reads them.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn ask(address: &str, request: &str, body: &Value) -> Result<Value, Box<dyn Error>> {
    let mut socket = TcpStream::connect(address)?;
    let length = body.to_string().len();
    let head = format!("{request} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}");
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    let mut reply = String::new();
    socket.read_to_string(&mut reply)?;
    Ok(serde_json::from_str(reply.split_once("\r\n\r\n").ok_or("no body")?.1)?)
}

#[test]
fn the_benchmark_server_fills_schemas_counts_and_ends_with_its_input() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_model-server"));
    command.args(["--rate-limit", "0.001"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = url.trim_start_matches("http://").trim_end_matches("/v1");

    let schema = json!({"properties": {"a": {"enum": ["x", "y"]}, "b": {"type": "boolean"}}});
    let call = json!({"response_format": {"json_schema": {"schema": schema}}});
    let reply = ask(address, "POST /v1/chat/completions", &call).unwrap();
    assert_eq!(reply["choices"][0]["message"]["content"], r#"{"a":"x","b":true}"#);
    ask(address, "POST /v1/chat/completions", &call).unwrap();

    let stats = ask(address, "GET /stats", &Value::Null).unwrap();
    assert_eq!([&stats["requests"], &stats["answered"], &stats["rate_limited"]], [2, 1, 1]);
    assert_eq!(ask(address, "POST /reset", &Value::Null).unwrap()["requests"], 0);
    assert!(child.wait().unwrap().success());
}
