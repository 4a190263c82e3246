use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::{CommandLine, McpTransport};
use tokio::process::Command;

use super::{Dialect, Peer};
use crate::rpc::{Endpoint, Link, RpcError};

pub(crate) async fn connect(
    transport: &McpTransport,
    dir: &Path,
    env: &Env,
) -> Result<Peer, RpcError> {
    let attempt = |transport| async move {
        let open = || open(&transport, dir, env);
        match Peer::negotiate(open().await?, Dialect::Stateless).await {
            // Early servers crash on a method that they do not know.
            Err(RpcError::Ended(_)) => Peer::negotiate(open().await?, Dialect::Handshake).await,
            negotiated => negotiated,
        }
    };
    match (attempt(transport.clone()).await, other_http_transport(transport.clone())) {
        (Err(error), Some(other)) if error.suggests_another_transport() => {
            attempt(other).await.map_err(|_| error)
        }
        (connected, _) => connected,
    }
}

fn other_http_transport(transport: McpTransport) -> Option<McpTransport> {
    use McpTransport::{Sse, Stdio, StreamableHttp};
    match transport {
        Stdio { .. } => None,
        StreamableHttp { url, headers } => Some(Sse { url, headers }),
        Sse { url, headers } => Some(StreamableHttp { url, headers }),
    }
}

async fn open(transport: &McpTransport, dir: &Path, env: &Env) -> Result<Link, RpcError> {
    match transport {
        McpTransport::Stdio { command, args, env: own, cwd } => {
            let mut command = Launch::new(command, args, cwd.as_deref(), dir, env)?.command(env)?;
            for (name, value) in own {
                command.env(name, env.expand(value)?);
            }
            Link::stdio(command)
        }
        McpTransport::StreamableHttp { url, headers } => {
            Ok(Link::streamable(Endpoint::new(url, headers, env)?))
        }
        McpTransport::Sse { url, headers } => Link::sse(Endpoint::new(url, headers, env)?).await,
    }
}

/// The source files that a server's command line names.
pub(crate) fn script_files(transport: &McpTransport, dir: &Path, env: &Env) -> Vec<PathBuf> {
    const SCRIPTS: [&str; 7] = ["py", "js", "mjs", "cjs", "ts", "rb", "sh"];
    let McpTransport::Stdio { command, args, cwd, .. } = transport else { return Vec::new() };
    let Ok(launch) = Launch::new(command, args, cwd.as_deref(), dir, env) else {
        return Vec::new();
    };
    let is_script =
        |path: &PathBuf| path.extension().is_some_and(|e| SCRIPTS.iter().any(|s| e == *s));
    launch.words.iter().map(|word| launch.folder.join(word)).filter(is_script).collect()
}

struct Launch {
    words: Vec<String>,
    folder: PathBuf,
}

impl Launch {
    fn new(
        program: &str,
        args: &[String],
        cwd: Option<&Path>,
        dir: &Path,
        env: &Env,
    ) -> Result<Self, RpcError> {
        let words = std::iter::once(program).chain(args.iter().map(String::as_str));
        let words: Vec<_> = words.map(|word| env.expand(word)).collect::<Result<_, _>>()?;
        // agent-convo's suites name a server's script from the working folder.
        let only_found_here = |word: &String| Path::new(word).is_file() && !dir.join(word).exists();
        let folder = match cwd {
            Some(cwd) => dir.join(env.expand(&cwd.to_string_lossy())?),
            None if words.iter().any(only_found_here) => ".".into(),
            None => dir.into(),
        };
        Ok(Self { words, folder: std::path::absolute(folder.join(".")).unwrap_or(folder) })
    }

    fn command(mut self, env: &Env) -> Result<Command, RpcError> {
        if !self.folder.is_dir() {
            return Err(RpcError::Other(format!("there is no folder {}", self.folder.display())));
        }
        if let Some(program) = self.words.first_mut()
            && Path::new(program).components().count() > 1
        {
            *program = self.folder.join(&program).to_string_lossy().into_owned();
        }
        Ok(runlines_agent::process::command(&CommandLine::Program(self.words), &self.folder, env))
    }
}
