use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::response::{Html, IntoResponse, Response};
use runlines_engine::run::{StoredRun, runs_in};
use runlines_report::html::{Pages, Talk};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::fronts::Fronts;
use super::problem::Problem;
use super::surveys::Surveys;

const PAGES_AT_ONCE: usize = 4;

pub(super) type Reply = Result<Response, Problem>;

/// The runs folder, and what is known of its runs.
pub(super) struct Library {
    pub(super) dir: PathBuf,
    pub(super) surveys: Surveys,
    pub(super) fronts: Fronts,
    turns: Arc<Semaphore>,
}

impl Library {
    pub(super) fn new(dir: PathBuf) -> Self {
        let (surveys, fronts) = Default::default();
        Self { dir, surveys, fronts, turns: Semaphore::new(PAGES_AT_ONCE).into() }
    }

    /// Does `work` off the thread that streams chats. Its turn ends before the reply is sent.
    pub(super) async fn answer(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Reply + Send + 'static,
    ) -> Reply {
        let turn = self.turns.clone().acquire_owned().await?;
        let in_turn = move || {
            let _turn = turn;
            work(&self)
        };
        tokio::task::spawn_blocking(in_turn).await?
    }

    /// By name, newest first. A link that leads out of the folder is no run of it.
    pub(super) fn runs(&self) -> impl Iterator<Item = (String, PathBuf)> {
        self.named().filter(|(_, dir)| self.contains(dir))
    }

    /// A name is only ever compared, so it cannot be a path.
    pub(super) fn find(&self, name: &str) -> Result<PathBuf, Problem> {
        let found = self.named().find(|(known, dir)| known == name && self.contains(dir));
        found
            .map(|(_, dir)| dir)
            .ok_or_else(|| Problem::missing(format!("There is no run {name}.")))
    }

    pub(super) fn open(&self, dir: &Path) -> Result<StoredRun, Problem> {
        Ok(match self.surveys.known(dir) {
            Some(survey) => StoredRun::open_again(dir, survey.suite.clone())?,
            None => StoredRun::open(dir)?,
        })
    }

    fn named(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let named = |dir: PathBuf| Some((dir.file_name()?.to_str()?.to_owned(), dir));
        runs_in(&self.dir).into_iter().filter_map(named)
    }

    fn contains(&self, dir: &Path) -> bool {
        let Ok(root) = self.dir.canonicalize() else { return false };
        let parts = ["", "run.db", "experiments"].map(|part| dir.join(part).canonicalize());
        parts.iter().flatten().all(|part| part.starts_with(&root))
    }
}

pub(super) fn page(template: &str, values: Value) -> Reply {
    Ok(Html(Pages::load().render(template, values)?).into_response())
}

pub(super) fn talk(run: &StoredRun, id: &str) -> Result<Talk, Problem> {
    let talk = id.parse().ok().map(|id| Talk::read(run, id)).transpose()?.flatten();
    talk.ok_or_else(|| Problem::missing(format!("This run has no trial {id}.")))
}
