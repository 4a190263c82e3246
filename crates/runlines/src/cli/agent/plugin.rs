//! `plugin`: swaps the plugins of a running `serve`.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use reqwest::{Method, StatusCode, Url};
use runlines_core::env::Env;
use runlines_core::text::with_causes;
use runlines_llm::Endpoints;
use runlines_report::Exit;
use runlines_web::{Note, NoteFolder, USUAL_PORT, given_token};
use serde_json::{Value, json};

use super::options::working_folder;
use crate::cli::shared::{Failure, print_data};

/// Longer than a plugin may take to start.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The server's address [default: that of the server started in this folder, or the only one]
    #[arg(long, global = true)]
    url: Option<Url>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the loaded plugins with their tools
    List,
    /// Load a Python file or module:object
    Load { source: String },
    /// Start a plugin's new version, and swap it in if it works
    Reload { name: String },
    /// Take a plugin away, once its calls have finished
    Unload { name: String },
}

impl Args {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        self.ask().await.map_err(|failure| failure.exiting(Exit::AgentFailed))
    }

    async fn ask(self) -> Result<(), Failure> {
        let (folder, env) = working_folder()?;
        let notes = NoteFolder::of_user().map_or(Ok(Vec::new()), |notes| notes.running())?;
        let note = match &self.url {
            Some(url) => notes.iter().find(|note| is_at(note, url)),
            None => nearest(&notes, &folder.0)?,
        };
        let (mut url, token) = address_and_token(self.url, note, &env)?;
        // The server finds files from its own folder.
        let from_here = |source: String| match note {
            Some(note) if note.folder != folder.0 && names_a_file(&source) => {
                folder.0.join(source).display().to_string()
            }
            _ => source,
        };
        let (method, last, body) = match self.action {
            Action::List => (Method::GET, None, None),
            Action::Load { source } => {
                (Method::POST, Some("load".into()), Some(json!({"path": from_here(source)})))
            }
            Action::Reload { name } => {
                (Method::POST, Some("reload".into()), Some(json!({"name": from_here(name)})))
            }
            Action::Unload { name } => (Method::DELETE, Some(from_here(name)), None),
        };
        let server = url.origin().ascii_serialization();
        url.set_query(None);
        url.path_segments_mut()
            .map_err(|()| Failure::new("--url must begin with http:// or https://"))?
            .pop_if_empty()
            .extend(["api", "plugins"].into_iter().chain(last.as_deref()));

        let request = Endpoints::new(env).http().request(method, url).bearer_auth(token);
        let request = match body {
            Some(body) => request.header("content-type", "application/json").body(body.to_string()),
            None => request,
        };
        let unreachable = |error: reqwest::Error| {
            Failure::new(format!("cannot reach {server}: {}", with_causes(&error.without_url())))
        };
        let response = request.timeout(PATIENCE).send().await.map_err(unreachable)?;
        let status = response.status();
        if status == StatusCode::UNAUTHORIZED {
            return Err(Failure::new(format!(
                "{server} refused the token\nSet RUNLINES_WEB_TOKEN to that server's."
            )));
        }
        let reply = serde_json::from_slice(&response.bytes().await.map_err(unreachable)?);
        let reply: Value = reply
            .map_err(|_| Failure::new(format!("{server} answered {status}, and not in JSON")))?;
        print_data(format_args!("{reply:#}"));
        match reply["error"].as_str() {
            Some(error) => Err(Failure::new(error)),
            None if status.is_success() => Ok(()),
            None => Err(Failure::new(format!("{server} answered {status}"))),
        }
    }
}

fn names_a_file(source: &str) -> bool {
    let file = source.rsplit_once(".py:").map_or(source.into(), |(stem, _)| format!("{stem}.py"));
    file.ends_with(".py") && Path::new(&file).is_file()
}

fn is_at(note: &Note, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let ip = note.address.ip();
    url.scheme() == "http"
        && url.port_or_known_default() == Some(note.address.port())
        && (host.parse::<IpAddr>() == Ok(ip) || (host == "localhost" && ip.is_loopback()))
}

fn nearest<'a>(notes: &'a [Note], folder: &Path) -> Result<Option<&'a Note>, Failure> {
    let depth = |note: &Note| folder.starts_with(&note.folder).then(|| note.folder.iter().count());
    let deepest = notes.iter().map(depth).max();
    match notes.iter().filter(|note| Some(depth(note)) == deepest).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        ref several => {
            let line = |note: &&Note| {
                format!("\n  --url http://{} (in {})", note.address, note.folder.display())
            };
            let lines: String = several.iter().map(line).collect();
            Err(Failure::new(format!("several servers are running; name one:{lines}")))
        }
    }
}

fn address_and_token(
    named: Option<Url>,
    note: Option<&Note>,
    env: &Env,
) -> Result<(Url, String), Failure> {
    // A note's token goes only to the note's address.
    if let Some(note) = note {
        return Ok((format!("http://{}", note.address).parse()?, note.token.clone()));
    }
    let in_url = named.iter().flat_map(Url::query_pairs).find(|(key, _)| key == "token");
    let in_url = in_url.map(|(_, token)| token.into_owned());
    match (named, in_url.or_else(|| given_token(env).map(|(_, token)| token.into()))) {
        (Some(url), Some(token)) => Ok((url, token)),
        (None, Some(token)) => Ok((format!("http://127.0.0.1:{USUAL_PORT}").parse()?, token)),
        (Some(_), None) => Err(Failure::new(
            "no server of yours is running at that address\nStart `runlines serve`, or set RUNLINES_WEB_TOKEN for a server elsewhere.",
        )),
        (None, None) => Err(Failure::new("no server is running\nStart one with `runlines serve`.")),
    }
}
