use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::response::{Html, IntoResponse, Response};
use runlines_app::results::RunsFolders;
use runlines_engine::run::{StoredRun, id_of_run, newest_first, runs_in};
use runlines_report::html::{Pages, Talk};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::compare::LastComparison;
use super::fronts::Fronts;
use super::problem::Problem;
use super::surveys::Surveys;

const PAGES_AT_ONCE: usize = 4;

pub(super) type Reply = Result<Response, Problem>;

/// The folders of runs, and what is known of their runs.
pub(super) struct Library {
    pub(super) folders: RunsFolders,
    pub(super) surveys: Surveys,
    pub(super) fronts: Fronts,
    pub(super) last_comparison: LastComparison,
    turns: Arc<Semaphore>,
}

impl Library {
    pub(super) fn new(folders: RunsFolders) -> Self {
        let (surveys, fronts, last_comparison) = Default::default();
        Self {
            folders,
            surveys,
            fronts,
            last_comparison,
            turns: Semaphore::new(PAGES_AT_ONCE).into(),
        }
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

    /// By name, newest first.
    pub(super) fn runs(&self) -> impl Iterator<Item = (String, PathBuf)> {
        self.named().filter(|(_, dir)| stays_in_folder(dir))
    }

    /// By its folder's name, else by its id, which outlasts a renaming. A name is only ever
    /// compared, so it cannot be a path.
    pub(super) fn find(&self, name: &str) -> Result<PathBuf, Problem> {
        let all = Vec::from_iter(self.named());
        let by_name = all.iter().filter(|(known, _)| known == name);
        let by_id = all.iter().filter(|(_, dir)| id_of_run(dir) == name);
        let found = by_name.chain(by_id).map(|(_, dir)| dir).find(|dir| stays_in_folder(dir));
        found.cloned().ok_or_else(|| Problem::missing(format!("There is no run {name}.")))
    }

    pub(super) fn open(&self, dir: &Path) -> Result<StoredRun, Problem> {
        Ok(match self.surveys.known(dir) {
            Some(survey) => StoredRun::open_again(dir, survey.suite.clone())?,
            None => StoredRun::open(dir)?,
        })
    }

    /// Of two runs with one name, the older goes by its id.
    fn named(&self) -> impl Iterator<Item = (String, PathBuf)> {
        let mut runs: Vec<_> = self.folders.now().iter().flat_map(|dir| runs_in(dir)).collect();
        newest_first(&mut runs);
        let mut taken = HashSet::new();
        runs.into_iter().filter_map(move |dir| {
            let name = dir.file_name()?.to_str()?.to_owned();
            let name = if taken.contains(&name) { id_of_run(&dir) } else { name };
            taken.insert(name.clone()).then_some((name, dir))
        })
    }
}

/// A link that leads out of a folder is no run of it.
fn stays_in_folder(dir: &Path) -> bool {
    let Some(Ok(root)) = dir.parent().map(Path::canonicalize) else { return false };
    let parts = ["", "run.db", "experiments"].map(|part| dir.join(part).canonicalize());
    parts.iter().flatten().all(|part| part.starts_with(&root))
}

pub(super) fn page(template: &str, values: Value) -> Reply {
    Ok(Html(Pages::load().render(template, values)?).into_response())
}

pub(super) fn talk(run: &StoredRun, id: &str) -> Result<Talk, Problem> {
    let talk = id.parse().ok().map(|id| Talk::read(run, id)).transpose()?.flatten();
    talk.ok_or_else(|| Problem::missing(format!("This run has no trial {id}.")))
}
