//! How one trace differs from another.

use std::collections::BTreeSet;

use runlines_core::checks::sequence_similarity;
use runlines_core::trace::Trace;
use serde::{Serialize, Serializer};

/// The figures that changed. One that either side did not observe is left out.
#[derive(Debug, Serialize)]
pub struct Changes {
    pub path: Vec<Change>,
    pub cost: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub metric: &'static str,
    #[serde(serialize_with = "plain_number")]
    pub before: f64,
    #[serde(serialize_with = "plain_number")]
    pub after: f64,
    /// `None` for a change from 0.
    pub pct_change: Option<f64>,
}

/// Likeness to the first trace, of which less is no gain.
const LIKENESSES: [&str; 2] = ["tool_recall", "sequence_similarity"];

impl Changes {
    pub fn between(before: &Trace, after: &Trace) -> Self {
        let of = |metric, figure: fn(&Trace) -> Option<f64>| {
            Change::of(metric, figure(before)?, figure(after)?)
        };
        let mut path = Vec::new();
        if before.tools_observed() && after.tools_observed() {
            path.extend(of_tools(&before.tool_names(), &after.tool_names()));
        }
        path.extend(of("llm_calls", |trace| Some(trace.total_llm_calls? as f64)));
        let cost = [
            of("cost_usd", |trace| trace.total_cost_usd),
            of("total_tokens", |trace| Some(trace.total_tokens? as f64)),
            of("latency_ms", |trace| Some(trace.total_duration_ms?.round())),
        ];
        Self { path, cost: cost.into_iter().flatten().collect() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Change> {
        self.path.iter().chain(&self.cost)
    }

    /// Whether a count or a cost fell by more than a tenth. One timing is too noisy to tell.
    pub fn saves(&self) -> bool {
        let counts = |c: &&Change| !LIKENESSES.contains(&c.metric) && c.metric != "latency_ms";
        self.all().filter(counts).any(|change| change.pct_change.is_some_and(|pct| pct < -10.0))
    }
}

impl Change {
    fn of(metric: &'static str, before: f64, after: f64) -> Option<Self> {
        let [before, after] = [before, after].map(|figure| (figure * 1e9).round() / 1e9);
        let pct_change = (before != 0.0).then(|| (after - before) / before * 100.0);
        (before != after).then_some(Self { metric, before, after, pct_change })
    }
}

fn of_tools(before: &[&str], after: &[&str]) -> impl Iterator<Item = Change> + use<> {
    let [old, new] = [before, after].map(BTreeSet::from_iter);
    let recall = match old.len() {
        0 => 1.0,
        all => old.intersection(&new).count() as f64 / all as f64,
    };
    let rounded = |share: f64| (share * 1000.0).round() / 1000.0;
    let changes = [
        Change::of("tool_calls", before.len() as f64, after.len() as f64),
        Change::of("unique_tools", old.len() as f64, new.len() as f64),
        Change::of(LIKENESSES[0], 1.0, rounded(recall)),
        Change::of(LIKENESSES[1], 1.0, rounded(sequence_similarity(before, after))),
    ];
    changes.into_iter().flatten()
}

/// A count is written without a fraction.
fn plain_number<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match number.fract() == 0.0 {
        true => serializer.serialize_i64(*number as i64),
        false => serializer.serialize_f64(*number),
    }
}
