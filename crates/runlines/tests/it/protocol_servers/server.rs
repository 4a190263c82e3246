use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::Project;

const NO_TELEMETRY: [(&str, &str); 7] = [
    ("DO_NOT_TRACK", "1"),
    ("OTEL_SDK_DISABLED", "true"),
    ("LANGGRAPH_CLI_NO_ANALYTICS", "1"),
    ("LANGGRAPH_NO_VERSION_CHECK", "true"),
    ("LANGSMITH_TRACING", "false"),
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("PYDANTIC_AI_NO_BANNER", "1"),
];

/// Where `.ci/protocols` installs the packages.
fn installed() -> PathBuf {
    let home = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache");
    std::env::var_os("XDG_CACHE_HOME")
        .map_or_else(home, PathBuf::from)
        .join("runlines-ci/protocols")
}

/// A server that runs in a copy of this folder. It is killed when dropped.
pub(super) struct AgentServer {
    child: Child,
    pub(super) port: u16,
    folder: Project,
}

impl AgentServer {
    /// `line` begins with `node` or a program of the environments, and has `PORT` in it.
    pub(super) fn start(line: &str) -> Self {
        let (folder, here) = (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
        for file in fs_err::read_dir(here.join("tests/it/protocol_servers")).unwrap().flatten() {
            if file.path().extension().is_some_and(|it| it == "py" || it == "mjs") {
                folder
                    .write(file.file_name().to_str().unwrap(), fs_err::read(file.path()).unwrap());
            }
        }
        folder.write("apps/shop/agent.py", "from adk_agent import root_agent");
        let graphs = ["shop", "nested", "without_model"]
            .map(|name| (name, format!("./langgraph_agent.py:{name}")));
        let config = json!({"dependencies": ["."], "graphs": Value::from_iter(graphs)});
        folder.write("langgraph.json", config.to_string());

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let line = line.replace("PORT", &port.to_string());
        let (program, arguments) = line.split_once(' ').unwrap();
        let program = if program == "node" { program.into() } else { installed().join(program) };
        let log = std::fs::File::create(folder.path("server.log")).unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(folder.path("")).process_group(0);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(NO_TELEMETRY);
        command.env("HOME", folder.path("")).env("PYTHONPATH", folder.path(""));
        command.env("NODE_PATH", installed().join("node/node_modules"));
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let child = command.spawn().expect("run `.ci/protocols install` first");

        let (mut server, started) = (Self { child, port, folder }, Instant::now());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_starting = server.child.try_wait().unwrap().is_none();
            let log = server.folder.read("server.log");
            assert!(is_starting && started.elapsed() < Duration::from_secs(300), "{log}");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

impl Drop for AgentServer {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
