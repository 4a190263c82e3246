use std::collections::HashMap;

use runlines_core::suite::Suite;
use runlines_core::text::excerpt;
use runlines_core::verdict::Exit;
use runlines_engine::baseline::{Changes, GoldenTrace, grade};
use serde::Serialize;

use super::choice::GoldenOwner;
use super::trials::Standing;
use crate::lookup::suite_at;
use crate::{Concluded, Failure, Frontend};

pub struct DiffRequest {
    /// The version before
    pub baseline: String,
    /// The version after
    pub compare: String,
    /// With a `config`, both sides are checked against that suite
    pub owner: GoldenOwner,
    /// Only the golden traces with this text in their query or file's name
    pub query: Option<String>,
}

/// Before and after.
type Pair = [GoldenTrace; 2];

#[derive(Serialize)]
pub struct Difference {
    pub agent: String,
    pub from_version: String,
    pub to_version: String,
    pub query: String,
    /// In anything but its timing.
    pub changed: bool,
    /// It passed its checks, and now fails them.
    pub has_regression: bool,
    pub has_improvement: bool,
    pub correctness: Correctness,
    #[serde(flatten)]
    pub changes: Changes,
}

#[derive(Serialize)]
pub struct Correctness {
    pub before: &'static str,
    pub after: &'static str,
    pub changed: bool,
}

/// Compares two versions of the golden traces, case by case.
pub async fn diff(
    request: DiffRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<Vec<Difference>>, Failure> {
    let (agent, store) = super::choice::list(&request.owner)?;
    let mut pairs =
        request.pairs(store.version(&request.baseline)?, store.version(&request.compare)?, ui);
    if pairs.is_empty() {
        let message =
            format!("{} and {} have no case to compare", request.baseline, request.compare);
        return Err(Failure::new(message));
    }
    let checked = match &request.owner.config {
        Some(file) => check_again(&suite_at(Some(file), ui)?, &mut pairs, ui).await?,
        None => Exit::Passed,
    };
    let result = Vec::from_iter(pairs.iter().map(|pair| Difference::of(&agent, pair)));
    let has_regression = result.iter().any(|difference| difference.has_regression);
    Ok(Concluded { result, exit: Ok(if has_regression { Exit::AgentFailed } else { checked }) })
}

impl DiffRequest {
    /// By case, else by query. What only one side has is told of.
    fn pairs<'a>(
        &self,
        mut before: Vec<&'a GoldenTrace>,
        mut after: Vec<&'a GoldenTrace>,
        ui: &dyn Frontend,
    ) -> Vec<Pair> {
        if let ([old], [new]) = (&before[..], &after[..])
            && (old.query.is_empty() || new.query.is_empty())
            && self.query.is_none()
        {
            return vec![[(*old).clone(), (*new).clone()]];
        }
        let by_case = before.iter().chain(&after).all(|baseline| !baseline.case.is_empty());
        let key = |b: &GoldenTrace| (by_case.then(|| b.case.clone()), b.query.trim().to_owned());
        [&mut before, &mut after].into_iter().for_each(|side| side.retain(|b| self.selects(b)));
        // Of two with one key, the newer stays.
        let mut sides: [HashMap<_, _>; 2] =
            [before, after].map(|side| side.into_iter().map(|b| (key(b), b)).collect());
        let mut keys: Vec<_> = sides.iter().flat_map(HashMap::keys).cloned().collect();
        keys.sort();
        let pair = |key| match sides.each_mut().map(|side| side.remove(&key)) {
            [Some(old), Some(new)] => Some([old.clone(), new.clone()]),
            [old, new] => {
                let only = old.or(new)?;
                ui.warn(format_args!("only {} has {}", only.version, excerpt(only.name(), 80)));
                None
            }
        };
        keys.into_iter().filter_map(pair).collect()
    }

    fn selects(&self, baseline: &GoldenTrace) -> bool {
        let file = baseline.file.file_stem().unwrap_or_default().to_string_lossy();
        let text = format!("{file}\n{}", baseline.query).to_lowercase();
        self.query.as_ref().is_none_or(|part| text.contains(&part.to_lowercase()))
    }
}

/// Replaces the recorded verdicts of the suite's queries with today's.
async fn check_again(
    suite: &Suite,
    pairs: &mut [Pair],
    ui: &dyn Frontend,
) -> Result<Exit, Failure> {
    let queries = suite.cases.iter().filter(|case| case.is_query());
    let by_id: HashMap<_, _> = queries.clone().map(|case| (&case.id.0, case)).collect();
    let by_query: HashMap<_, _> = queries.rev().map(|case| (case.query(), case)).collect();
    let with_cases = pairs.iter_mut().flatten().filter_map(|baseline| {
        let case = by_id.get(&baseline.case).or(by_query.get(baseline.query.as_str()))?;
        Some(((&***case, &baseline.recording), &mut baseline.passed))
    });
    let (answers, verdicts): (Vec<_>, Vec<_>) = with_cases.unzip();
    let mut exit = Exit::Passed;
    for (record, passed) in grade(suite, &answers).await?.iter().zip(verdicts) {
        let standing = Standing::of(record);
        *passed = standing.passed();
        if let Standing::Broken(why) = standing {
            ui.warn(format_args!("a golden trace could not be checked: {why}"));
            exit = Exit::Incomplete;
        }
    }
    Ok(exit)
}

impl Difference {
    fn of(agent: &str, [old, new]: &Pair) -> Self {
        let changes = Changes::between(&old.recording.trace, &new.recording.trace);
        let [before, after] = [old, new].map(|side| match side.passed {
            Some(true) => "pass",
            Some(false) => "fail",
            None => "unknown",
        });
        let has_regression = (before, after) == ("pass", "fail");
        let is_mended = (before, after) == ("fail", "pass");
        Self {
            agent: agent.into(),
            from_version: old.version.clone(),
            to_version: new.version.clone(),
            query: if old.query.is_empty() { &new.query } else { &old.query }.clone(),
            changed: before != after || changes.all().any(|change| change.metric != "latency_ms"),
            has_regression,
            has_improvement: !has_regression && (is_mended || changes.saves()),
            correctness: Correctness { before, after, changed: before != after },
            changes,
        }
    }
}
