//! The client with which `runlines plugin` asks a running server.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use reqwest::{Method, StatusCode, Url};
use runlines_app::Failure;
use runlines_core::env::Env;
use runlines_core::text::with_causes;
use runlines_llm::Endpoints;
use serde_json::{Value, json};

use crate::{Note, NoteFolder, USUAL_PORT, given_token};

/// Longer than a plugin may take to start.
const PATIENCE: Duration = Duration::from_secs(180);

pub enum PluginAction {
    List,
    Load { source: String },
    Reload { name: String },
    Unload { name: String },
}

pub struct PluginReply {
    pub body: Value,
    /// Why the server did not do it.
    pub error: Option<String>,
}

/// Without `url`, it asks the server that was started in `folder`, or else the only one.
pub async fn ask_about_plugins(
    action: PluginAction,
    url: Option<Url>,
    folder: &Path,
    env: Env,
) -> Result<PluginReply, Failure> {
    let notes = NoteFolder::of_user().map_or(Ok(Vec::new()), |notes| notes.running())?;
    let note = match &url {
        Some(url) => notes.iter().find(|note| is_at(note, url)),
        None => nearest(&notes, folder)?,
    };
    let (mut url, token) = address_and_token(url, note, &env)?;
    // The server finds files from its own folder.
    let from_here = |source: String| match note {
        Some(note) if note.folder != folder && names_a_file(&source) => {
            folder.join(source).display().to_string()
        }
        _ => source,
    };
    let (method, last, body) = match action {
        PluginAction::List => (Method::GET, None, None),
        PluginAction::Load { source } => {
            (Method::POST, Some("load".into()), Some(json!({"path": from_here(source)})))
        }
        PluginAction::Reload { name } => {
            (Method::POST, Some("reload".into()), Some(json!({"name": from_here(name)})))
        }
        PluginAction::Unload { name } => (Method::DELETE, Some(from_here(name)), None),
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
    let reply: Value =
        reply.map_err(|_| Failure::new(format!("{server} answered {status}, and not in JSON")))?;
    let error = reply["error"].as_str().map(Into::into);
    let error = error.or((!status.is_success()).then(|| format!("{server} answered {status}")));
    Ok(PluginReply { body: reply, error })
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
