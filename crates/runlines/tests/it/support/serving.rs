use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::Project;

/// `runlines serve` on a free port, with the project as its home. It is killed when dropped.
pub(crate) struct Serving {
    pub(crate) child: Child,
    /// As printed, with the token.
    pub(crate) url: String,
    /// `127.0.0.1:PORT`.
    pub(crate) address: String,
    pub(crate) token: String,
}

#[derive(Debug)]
pub(crate) struct Fetched {
    pub(crate) status: u16,
    /// The status line and the headers.
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Serving {
    pub(crate) fn start(project: &Project, arguments: &str) -> Self {
        let words = ["serve", "--port", "0"].into_iter().chain(arguments.split_whitespace());
        let log = std::fs::File::create(project.path("serve.log")).unwrap();
        let mut command = project.command(words);
        command.env("HOME", project.path("")).stderr(Stdio::from(log));
        let mut child = command.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let url = url.unwrap_or_else(|| panic!("{}", project.read("serve.log"))).unwrap();
        let (address, query) = url.trim_start_matches("http://").split_once('/').unwrap();
        let (address, token) = (address.into(), query.trim_start_matches("?token=").into());
        Self { child, url, address, token }
    }

    pub(crate) fn get(&self, path: &str) -> Fetched {
        self.send(&format!("GET {path}"), &Value::Null)
    }

    /// `line` is a method and a path. The token is sent, and `body` unless it is null.
    pub(crate) fn send(&self, line: &str, body: &Value) -> Fetched {
        let token = format!("x-pyharness-token: {}", self.token);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.raw(line, &[&token, "content-type: application/json"], &body)
    }

    /// With only these headers, and the server's own Host unless they contain one.
    pub(crate) fn raw(&self, line: &str, headers: &[&str], body: &str) -> Fetched {
        let mut request = format!("{line} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
        if !headers.iter().any(|header| header.starts_with("host:")) {
            request += &format!("host: {}\r\n", self.address);
        }
        headers.iter().for_each(|header| request += &format!("{header}\r\n"));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        // A server may answer and close before it has read a body that is too long.
        let _ = stream.write_all(format!("{request}\r\n{body}").as_bytes());
        let mut reply = Vec::new();
        let _ = stream.read_to_end(&mut reply);
        let reply = String::from_utf8_lossy(&reply);
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Fetched { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Fetched {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
