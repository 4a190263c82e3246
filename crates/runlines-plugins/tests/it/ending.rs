use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::support::{TestAgent, is_running, soon, until};

/// It outstays the end of its input, and has a child.
const STUBBORN: &str = r#"
import os, pathlib, signal, subprocess, time

signal.signal(signal.SIGTERM, lambda *_: pathlib.Path(__file__).with_name("asked").touch())

def harness_shutdown():
    time.sleep(600)

def pids():
    return f"{os.getpid()},{subprocess.Popen(['sleep', '600']).pid}"
"#;

#[tokio::test]
async fn a_plugin_that_will_not_close_is_asked_and_then_killed() {
    let test_agent = TestAgent::new();
    test_agent.python("p.py", STUBBORN).await;
    let pids = test_agent.call("pids", json!({})).await.unwrap();
    soon(test_agent.plugins.close()).await;
    assert!(test_agent.dir.path().join("asked").exists());
    until(async || !pids.split(',').any(is_running)).await;
}

/// Runs itself a second time, as the host that is killed.
#[tokio::test]
async fn no_process_outlives_a_host_that_is_killed() {
    if std::env::var_os("BE_THE_HOST").is_some() {
        let test_agent = TestAgent::new();
        test_agent.python("p.py", STUBBORN).await;
        println!("\npids {}", test_agent.call("pids", json!({})).await.unwrap());
        return soon(std::future::pending()).await;
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut host = Command::new(std::env::current_exe().unwrap());
    host.args(["no_process_outlives", "--nocapture"]).stdout(Stdio::piped());
    let mut host = host.env("BE_THE_HOST", "1").env("TMPDIR", scratch.path()).spawn().unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines();
    let pids = loop {
        if let Some(pids) = soon(lines.next_line()).await.unwrap().unwrap().strip_prefix("pids ") {
            break pids.to_owned();
        }
    };
    assert!(pids.split(',').all(is_running));
    host.kill().await.unwrap();
    until(async || !pids.split(',').any(is_running)).await;
}
