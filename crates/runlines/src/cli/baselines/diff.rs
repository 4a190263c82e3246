use std::collections::HashMap;
use std::path::PathBuf;

use runlines_core::suite::Suite;
use runlines_core::text::{excerpt, printable};
use runlines_engine::baseline::{Change, Changes, GoldenTrace, grade};
use runlines_report::Exit;
use runlines_report::escape::write_json;
use serde::Serialize;

use super::choice::{Whose, suite_at};
use super::trials::Standing;
use crate::cli::shared::{Done, Failure, print_data, print_note, warn, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The version before
    #[arg(short, long, value_name = "VERSION")]
    baseline: String,
    /// The version after
    #[arg(short, long, value_name = "VERSION")]
    compare: String,
    #[command(flatten)]
    whose: Whose,
    /// Check both sides against this suite [default: trust the verdicts that were recorded]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only the baselines with this text in their query or file's name
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Console,
    Github,
    Json,
}

/// Before and after.
type Pair = [GoldenTrace; 2];

#[derive(Serialize)]
struct Difference<'a> {
    agent: &'a str,
    from_version: &'a str,
    to_version: &'a str,
    query: &'a str,
    /// In anything but its timing.
    changed: bool,
    /// It passed its checks, and now fails them.
    has_regression: bool,
    has_improvement: bool,
    correctness: Correctness,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
struct Correctness {
    before: &'static str,
    after: &'static str,
    changed: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (agent, golden_store) = self.whose.open(self.config.as_deref())?;
        let mut pairs =
            self.pairs(golden_store.version(&self.baseline)?, golden_store.version(&self.compare)?);
        if pairs.is_empty() {
            let message = format!("{} and {} have no case to compare", self.baseline, self.compare);
            return Err(Failure::new(message));
        }
        let mut exit = match &self.config {
            Some(file) => check_again(&suite_at(Some(file))?, &mut pairs).await?,
            None => Exit::Passed,
        };
        let mut has_changed = false;
        for pair in &pairs {
            let difference = Difference::of(&agent, pair);
            has_changed |= difference.changed;
            match self.format {
                Format::Json => write_to(None, |out| write_json(out, &difference))?,
                Format::Console => print_data(printable(&difference.lines().join("\n        "))),
                Format::Github => print_data(difference.annotation()),
            }
            if difference.has_regression {
                exit = Exit::AgentFailed;
            }
        }
        if has_changed {
            print_note(
                "This is one sample a side, so a change may be noise. `runlines compare` tells the two apart, on runs with several trials.",
            );
        }
        Ok(exit)
    }

    /// By case, else by query. What only one side has is told of.
    fn pairs<'a>(
        &self,
        mut before: Vec<&'a GoldenTrace>,
        mut after: Vec<&'a GoldenTrace>,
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
                warn(format_args!("only {} has {}", only.version, excerpt(only.name(), 80)));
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
async fn check_again(suite: &Suite, pairs: &mut [Pair]) -> Done {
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
            warn(format_args!("a baseline could not be checked: {why}"));
            exit = Exit::Incomplete;
        }
    }
    Ok(exit)
}

impl<'a> Difference<'a> {
    fn of(agent: &'a str, [old, new]: &'a Pair) -> Self {
        let changes = Changes::between(&old.recording.trace, &new.recording.trace);
        let [before, after] = [old, new].map(|side| match side.passed {
            Some(true) => "pass",
            Some(false) => "fail",
            None => "unknown",
        });
        let has_regression = (before, after) == ("pass", "fail");
        let is_mended = (before, after) == ("fail", "pass");
        Self {
            agent,
            from_version: &old.version,
            to_version: &new.version,
            query: if old.query.is_empty() { &new.query } else { &old.query },
            changed: before != after || changes.all().any(|change| change.metric != "latency_ms"),
            has_regression,
            has_improvement: !has_regression && (is_mended || changes.saves()),
            correctness: Correctness { before, after, changed: before != after },
            changes,
        }
    }

    fn lines(&self) -> Vec<String> {
        let label = if self.changed { "CHANGED" } else { "SAME   " };
        let Self { from_version, to_version, correctness, .. } = self;
        let head = [
            format!("{label} {} ({from_version} → {to_version})", excerpt(self.query, 80)),
            format!("checks: {} → {}", correctness.before, correctness.after),
        ];
        let line = |Change { metric, before, after, pct_change }: &Change| {
            let share = pct_change.map(|pct| format!(" ({pct:+.1}%)")).unwrap_or_default();
            format!("{metric}: {before} → {after}{share}")
        };
        head.into_iter().chain(self.changes.all().map(line)).collect()
    }

    fn annotation(&self) -> String {
        let level = if self.has_regression { "error" } else { "notice" };
        let text = printable(&self.lines().join(" | ")).replace('%', "%25").replace('\n', "%0A");
        format!("::{level} title=runlines diff::{text}")
    }
}
