//! The prepared suites of the rounds that this worker has trials of.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runlines_core::locked;
use runlines_core::suite::Suite;
use runlines_engine::run::moved;
use runlines_engine::{PreparedSuite, Stop};
use tokio::sync::OnceCell;

use super::account::RoundAccount;
use crate::connection::DATABASE_VARIABLE;
use crate::store::{RoundId, Store};
use crate::{ClusterError, Notify};

/// A prepared suite with its account, or why this worker cannot play the round.
pub(super) type Ready = Result<(Arc<PreparedSuite>, RoundAccount), Stop>;

pub(super) struct PreparedSuites {
    store: Store,
    /// The worker's folder.
    home: PathBuf,
    name: String,
    notify: Notify,
    rounds: Mutex<HashMap<RoundId, Kept>>,
}

struct Kept {
    ready: Arc<OnceCell<Ready>>,
    used: Instant,
}

impl Kept {
    fn is_in_use(&self) -> bool {
        let is_played = |(prepared, _): &(Arc<PreparedSuite>, _)| Arc::strong_count(prepared) > 1;
        Arc::strong_count(&self.ready) > 1 || self.ready.get().into_iter().flatten().any(is_played)
    }
}

impl PreparedSuites {
    pub(super) fn new(store: Store, home: PathBuf, name: String, notify: Notify) -> Self {
        Self { store, home, name, notify, rounds: Mutex::default() }
    }

    pub(super) async fn of(&self, round: RoundId) -> Result<Ready, ClusterError> {
        let ready = {
            let mut rounds = locked(&self.rounds);
            let used = Instant::now();
            let kept = rounds.entry(round).or_insert_with(|| Kept { ready: Arc::default(), used });
            kept.used = used;
            Arc::clone(&kept.ready)
        };
        ready.get_or_try_init(|| self.make(round)).await.cloned()
    }

    /// Ends the processes of the prepared suites that no trial has used for `time`.
    pub(super) async fn dismiss_idle(&self, time: Duration) {
        let is_idle = |_: &RoundId, kept: &mut Kept| {
            if kept.is_in_use() {
                kept.used = Instant::now();
                return false;
            }
            kept.used.elapsed() >= time
        };
        let idle: Vec<_> = locked(&self.rounds).extract_if(is_idle).collect();
        for (_, kept) in idle {
            if let Some(Ok((prepared, _))) = kept.ready.get() {
                prepared.dismiss().await;
            }
        }
    }

    async fn make(&self, round: RoundId) -> Result<Ready, ClusterError> {
        let (terms, name) = (self.store.terms(round).await?, &self.name);
        let refuse = |why: String| Ok(Err(Stop::Cluster(format!("the worker {name}: {why}"))));
        let version = env!("CARGO_PKG_VERSION");
        if terms.version != version {
            return refuse(format!("it has runlines {version}, and the run {}", terms.version));
        }
        let cases = self.store.cases(round).await?;
        let suite = at_home(Suite { cases, ..serde_json::from_str(&terms.suite)? }, &self.home);
        if suite.run.otlp.as_ref().is_some_and(|otlp| otlp.port.is_some()) {
            // An earlier round may still use the port.
            self.dismiss_idle(Duration::ZERO).await;
        }
        let env = match runlines_suite::environment(&suite.dir) {
            // The agent has no business with the database, nor a transcript with its password.
            Ok(env) => env.iter().filter(|(name, _)| *name != DATABASE_VARIABLE).collect(),
            Err(error) => return refuse(error.to_string()),
        };
        let dir = suite.dir.display().to_string();
        (self.notify)(&format!("Playing {} in {dir}", suite.name));
        let limit = suite.run.max_cost_usd.unwrap_or_default();
        let ready =
            |prepared| (Arc::new(prepared), RoundAccount::open(self.store.clone(), round, limit));
        Ok(PreparedSuite::new(suite.into(), env, None).await.map(ready).map_err(|error| {
            let message = format!("on the worker {name}, in {dir}: {}", error.message);
            Stop::Refused { party: error.party, message }
        }))
    }
}

/// Finds the suite's file under `home` by the longest end of its path, else where the client has it.
fn at_home(suite: Suite, home: &Path) -> Suite {
    let dir = suite.dir.clone();
    let has_file = |root: &&Path| {
        let below = suite.file.as_ref().and_then(|file| file.strip_prefix(root).ok());
        below.is_some_and(|below| home.join(below).is_file())
    };
    match dir.ancestors().filter(has_file).last() {
        Some(root) => moved(suite, root, home),
        None if dir.is_dir() => suite,
        None => moved(suite, &dir, home),
    }
}
