//! GitHub's REST API on loopback, as its manual describes artifacts and issue comments.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

pub(super) const TOKEN: &str = "ghs_standInToken0123456789";
pub(super) const BOT: &str = "github-actions[bot]";
pub(super) const REPOSITORY_ID: u64 = 42;

pub(super) struct GitHub {
    pub(super) api: Server,
    /// The other host, from which artifacts are downloaded.
    pub(super) storage: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Those of pull request 7, oldest first.
    pub(super) comments: Vec<Value>,
    /// Oldest first, each with its archive. An id is a place in this list.
    pub(super) artifacts: Vec<(Value, Vec<u8>)>,
    /// As the token of a fork's pull request is.
    pub(super) is_read_only: bool,
    /// Each fails one request for the list of artifacts, the last one first.
    pub(super) failures: Vec<u16>,
}

impl GitHub {
    pub(super) fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let (stored, served) = (state.clone(), state.clone());
        let storage = Server::start(move |seen| {
            let id: usize = seen.path.rsplit('=').next().unwrap().parse().unwrap();
            Answer::raw(200, "application/zip", stored.lock().unwrap().artifacts[id].1.clone())
        });
        let storage_url = storage.url();
        let api = Server::start(move |seen| served.lock().unwrap().answer(seen, &storage_url));
        Self { api, storage, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The text of the only comment.
    #[track_caller]
    pub(super) fn comment(&self) -> String {
        let comments = self.state().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments[0]["body"].as_str().unwrap().into()
    }
}

impl State {
    pub(super) fn add_comment(&mut self, login: &str, body: &str) -> Value {
        let kind = if login == BOT { "Bot" } else { "User" };
        let id = 5_000_000_000 + self.comments.len() as u64;
        let comment = json!({"id": id, "user": {"login": login, "type": kind}, "body": body});
        self.comments.push(comment.clone());
        comment
    }

    /// Packs the file or folder, and gives the artifact's id.
    pub(super) fn upload(&mut self, name: &str, path: &Path, workflow_run: Value) -> usize {
        let zip = tempfile::NamedTempFile::new().unwrap();
        let mut pack = Command::new("python3");
        assert!(
            pack.args(["-m", "zipfile", "-c"])
                .arg(zip.path())
                .arg(path)
                .status()
                .unwrap()
                .success()
        );
        let id = self.artifacts.len();
        let artifact =
            json!({"id": id, "name": name, "expired": false, "workflow_run": workflow_run});
        self.artifacts.push((artifact, std::fs::read(zip).unwrap()));
        id
    }

    fn answer(&mut self, seen: &Seen, storage: &str) -> Answer {
        if seen.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return refusal(401, "Bad credentials");
        }
        if !seen.headers.contains_key("user-agent") || (self.is_read_only && seen.method != "GET") {
            return refusal(403, "Resource not accessible by integration");
        }
        let path = seen.path.split('?').next().unwrap();
        let path = path.strip_prefix("/v1/repos/acme/shop/").unwrap_or_default();
        let body = seen.body["body"].as_str().unwrap_or_default();
        match (seen.method.as_str(), &Vec::from_iter(path.split('/'))[..]) {
            ("POST" | "PATCH", _) if body.is_empty() || body.chars().count() > 65_536 => {
                refusal(422, "Validation Failed")
            }
            ("GET", ["issues", "7", "comments"]) => {
                page(seen, &self.comments, |items| json!(items))
            }
            ("POST", ["issues", "7", "comments"]) => reply(201, self.add_comment(BOT, body)),
            ("PATCH", ["issues", "comments", id]) => {
                let id: u64 = id.parse().unwrap();
                let comment = self.comments.iter_mut().find(|comment| comment["id"] == id).unwrap();
                comment["body"] = body.into();
                reply(200, comment.clone())
            }
            ("GET", ["actions", "artifacts"]) => {
                if let Some(status) = self.failures.pop() {
                    return refusal(status, "Not now");
                }
                let all = self.artifacts.iter().rev().map(|(artifact, _)| artifact.clone());
                let name = parameter(seen, "name");
                let all =
                    Vec::from_iter(all.filter(|one| name.is_none_or(|name| one["name"] == name)));
                page(seen, &all, |items| json!({"total_count": all.len(), "artifacts": items}))
            }
            ("GET", ["actions", "artifacts", id, "zip"]) => Answer::raw(302, "text/html", "")
                .header("location", format!("{storage}?signed={id}")),
            _ => refusal(404, "Not Found"),
        }
    }
}

fn parameter<'a>(seen: &'a Seen, name: &str) -> Option<&'a str> {
    seen.path.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn page(seen: &Seen, all: &[Value], document: impl Fn(&[Value]) -> Value) -> Answer {
    let number = |name, usual| parameter(seen, name).map_or(usual, |text| text.parse().unwrap());
    let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
    let last = all.len().div_ceil(size);
    let address = seen.path.split("&page=").next().unwrap();
    let links = [
        (page > 1, page - 1, "prev"),
        (page < last, page + 1, "next"),
        (page < last, last, "last"),
    ];
    let links = links.iter().filter(|(applies, ..)| *applies).map(|(_, page, relation)| {
        format!("<http://{}{address}&page={page}>; rel=\"{relation}\"", seen.headers["host"])
    });
    let answer = reply(200, document(all.chunks(size).nth(page - 1).unwrap_or_default()));
    if last > 1 { answer.header("link", Vec::from_iter(links).join(", ")) } else { answer }
}

fn reply(status: u16, body: Value) -> Answer {
    Answer::raw(status, "application/json", body.to_string())
}

fn refusal(status: u16, message: &str) -> Answer {
    reply(status, json!({"message": message}))
}
