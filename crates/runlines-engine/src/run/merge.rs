//! One run from all its shards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::{RunSettings, Suite};
use serde_json::Value;

use super::amend::difference;
use super::{Against, Header, Origin, Plan, Run, RunError, Shard, Share, StoredRun, moved};
use crate::PreparedSuite;

const NAMED_SHARDS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("there is no shard to merge")]
    Nothing,
    #[error("{0} is not a shard\nShards are made with `runlines run --shard 1/N`.")]
    NotAShard(PathBuf),
    #[error("{0} is still going\nMerge it when it has ended.")]
    Live(PathBuf),
    #[error("shard {0} is given twice: {1} and {2}\nLeave one of them out.")]
    Doubled(Shard, PathBuf, PathBuf),
    #[error(
        "missing from the {count} shards: {missing}\nRun those, and give every shard's folder."
    )]
    Missing { count: u32, missing: String },
    #[error(
        "{0} and {1} are from different suites: {2}\nRun every shard with the same files and flags."
    )]
    Different(PathBuf, PathBuf, String),
}

/// Every shard of one run, once each and in order.
pub struct Shards(Vec<(StoredRun, Share)>);

impl Shards {
    pub fn of(runs: Vec<StoredRun>) -> Result<Self, MergeError> {
        let mut shards = BTreeMap::<u32, (StoredRun, Share)>::new();
        for run in runs {
            let Plan::Share(share) = run.plan.clone() else {
                return Err(MergeError::NotAShard(run.dir));
            };
            if run.is_live || run.away.is_some() {
                return Err(MergeError::Live(run.dir));
            }
            if let Some((first, its)) = shards.values().next()
                && let Some(what) = mismatch((first, its), (&run, &share))
            {
                return Err(MergeError::Different(first.dir.clone(), run.dir, what));
            }
            let (shard, dir) = (share.shard, run.dir.clone());
            if let Some((twin, _)) = shards.insert(shard.index, (run, share)) {
                return Err(MergeError::Doubled(shard, twin.dir, dir));
            }
        }
        let count = shards.values().next().ok_or(MergeError::Nothing)?.1.shard.count;
        let mut missing = (1..=count).filter(|index| !shards.contains_key(index));
        let mut named: Vec<_> =
            missing.by_ref().take(NAMED_SHARDS).map(|n| n.to_string()).collect();
        named.extend(missing.next().map(|_| "…".into()));
        match named.is_empty() {
            true => Ok(Self(shards.into_values().collect())),
            false => Err(MergeError::Missing { count, missing: named.join(", ") }),
        }
    }

    pub fn runs(&self) -> impl Iterator<Item = &StoredRun> {
        self.0.iter().map(|(run, _)| run)
    }

    /// The whole suite, with the sum of the shards' budgets.
    pub fn suite(&self) -> Suite {
        let placed = self.0.iter().rev().flat_map(|(run, s)| s.places.iter().zip(&run.suite.cases));
        let cases = placed.collect::<BTreeMap<_, _>>().into_values().cloned().collect();
        let first = &self.0[0].0.suite;
        let settings = || self.runs().map(|run| &run.suite.run);
        let run = RunSettings {
            max_calls: settings().try_fold(0, |sum, run| Some(run.max_calls?.saturating_add(sum))),
            max_cost_usd: settings().map(|run| run.max_cost_usd).sum(),
            ..first.run.clone()
        };
        Suite { cases, run, ..Suite::clone(first) }
    }

    /// Copies every event into a new run of `suite`, which is [`Self::suite`] but for its folder.
    pub fn merge(&self, suite: Suite, against: Option<Against>) -> Result<Run, RunError> {
        let (first, share) = &self.0[0];
        let header = Header {
            against,
            name: first.header.name.clone(),
            ..Header::new(first.header.origin.clone())
        };
        let mut histories = self
            .runs()
            .flat_map(|run| run.trials().map(|trial| Ok((trial.id, run.history(trial.id)?))));
        let prepared = PreparedSuite::offstage(suite.into(), Env::default(), None);
        Run::create(&prepared, &header, &Plan::Even(share.repeats), &mut histories)
    }
}

fn mismatch((a, of_a): (&StoredRun, &Share), (b, of_b): (&StoredRun, &Share)) -> Option<String> {
    let replays = |run: &StoredRun| matches!(run.header.origin, Origin::Replay(_));
    if of_a.shard.count != of_b.shard.count {
        Some(format!("one is shard {} and the other {}", of_a.shard, of_b.shard))
    } else if let Some(key) = difference(&essence(&a.suite), &essence(&b.suite)) {
        Some(format!(
            "`{}` differs",
            key.replace("model.agent.", "").replace("model.model", "model")
        ))
    } else if of_a.digest != of_b.digest {
        Some("their cases or baselines differ".into())
    } else {
        (replays(a) != replays(b)).then(|| "only one is a replay".into())
    }
}

/// A suite's settings without its place, its pace and its budgets.
fn essence(suite: &Suite) -> Value {
    let mut suite = moved(suite.clone(), &suite.dir, Path::new(""));
    let RunSettings {
        parallelism, output_dir, per_turn_timeout_seconds, max_retries_per_turn, ..
    } = RunSettings::default();
    suite.run = RunSettings {
        parallelism,
        output_dir,
        per_turn_timeout_seconds,
        max_retries_per_turn,
        max_cost_usd: None,
        max_calls: None,
        ..suite.run
    };
    (suite.file, suite.baseline_dir, suite.improve_dir) = Default::default();
    suite.tester_evolution = None;
    for agent in super::moving::agents_of(&mut suite) {
        agent.model.requests_per_minute = None;
        agent.skills.iter_mut().for_each(|skill| skill.file.clear());
    }
    suite.ensemble.iter_mut().for_each(|model| model.requests_per_minute = None);
    serde_json::to_value(suite).unwrap_or_default()
}
