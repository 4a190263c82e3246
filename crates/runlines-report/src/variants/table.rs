use std::collections::BTreeSet;
use std::io;

use runlines_core::checks::RULE_NAME_PREFIX;
use runlines_core::stats::Stability;
use runlines_core::stats::gate::variants::{VariantTrials, choose, compare_with_first};
use runlines_core::stats::gate::{Comparison, Verdict};
use runlines_core::suite::CaseId;
use runlines_core::verdict::Exit;
use runlines_engine::run::{Baseline, Scores, StoredRun, Totals};
use serde::Serialize;

/// Its keys stand at the top of the JSON of `run --variants`, and of `compare` with many runs.
#[derive(Debug, Serialize)]
pub struct VariantTable {
    pub(super) variants: Vec<Row>,
    pub(super) choice: Choice,
    /// The cases that only some of the runs have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) left_out: Vec<CaseId>,
}

#[derive(Debug, Serialize)]
pub(super) struct Row {
    pub(super) name: String,
    pub(super) pass_rate: Option<f64>,
    pub(super) interval: Option<[f64; 2]>,
    /// The target's means for a conversation.
    pub(super) cost_usd: Option<f64>,
    pub(super) latency_ms: Option<f64>,
    /// Against the first.
    pub(super) verdict: Option<Verdict>,
    pub(super) difference: Option<f64>,
    pub(super) worse_cases: Vec<CaseId>,
    pub(super) broken_rules: BTreeSet<String>,
    /// Those of its cases.
    pub(super) broken_prohibitions: BTreeSet<String>,
    pub(super) trials: u32,
    /// Those of `trials` that have no verdict.
    pub(super) errors: u32,
    pub(super) stopped_early: bool,
    pub(super) missed_swap: bool,
    pub(super) fake: bool,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Choice {
    pub(super) variant: Option<String>,
    pub(super) margin: f64,
    /// False if a cost is unknown. The best pass rate is then preferred.
    pub(super) by_cost: bool,
    /// A preferred variant that may be within the margin too.
    pub(super) undecided: Option<String>,
    /// What would show that: the trials of each case in all, and the further ones of a variant.
    pub(super) count: Option<u32>,
    pub(super) more_trials: Option<u64>,
    /// The variants that cannot be chosen.
    pub(super) excluded: Vec<String>,
    pub(super) summary: String,
}

/// One side of `compare`.
pub struct NamedRun {
    pub name: String,
    pub scores: Baseline,
    pub missed_swap: bool,
}

/// A variant, with the scores of the same cases as every other.
struct Column<'a> {
    name: &'a str,
    cases: Vec<&'a Scores>,
    missed_swap: bool,
    fake: bool,
}

impl VariantTable {
    /// `None` for a run without variants, and for a shard, which has only some of their trials.
    pub(crate) fn of_run(run: &StoredRun, totals: &Totals) -> io::Result<Option<Self>> {
        let suite = &run.suite;
        let Some(first) = suite.variants.first().filter(|_| run.plan.shard().is_none()) else {
            return Ok(None);
        };
        let all = Baseline::of(run)?;
        let ids = Vec::from_iter(
            suite.places_of(first).map(|p| CaseId(suite.cases[p].written_id().into())),
        );
        let columns =
            suite.variants.iter().zip(run.variant_trials(totals)).map(|(variant, trials)| Column {
                name: &variant.name,
                cases: suite
                    .places_of(variant)
                    .map(|place| &all.cases[&suite.cases[place].id])
                    .collect(),
                missed_swap: trials.missed_swap,
                fake: variant.target.is_fake(),
            });
        let mut table = Self::of(&Vec::from_iter(columns), &ids, run.margin(), true);
        let is_open = totals.cases.iter().any(|case| case.unfinished + case.not_started > 0);
        if is_open || run.next_stage_of_variants(totals).is_some() {
            table.choice.summary.insert_str(0, "So far: ");
        }
        Ok(Some(table))
    }

    /// On the cases that all have, in the same words. `None` if there is no such case.
    pub fn of_runs(runs: &[NamedRun], margin: f64) -> Option<Self> {
        let all: BTreeSet<_> =
            runs.iter().flat_map(|run| run.scores.cases.keys().cloned()).collect();
        let (ids, left_out): (Vec<_>, _) = all.into_iter().partition(|id| {
            let own: Option<Vec<_>> = runs.iter().map(|run| run.scores.cases.get(id)).collect();
            own.is_some_and(|own| {
                BTreeSet::from_iter(own.iter().flat_map(|s| &s.wording)).len() <= 1
            })
        });
        let columns = Vec::from_iter(runs.iter().map(|run| Column {
            name: &run.name,
            cases: ids.iter().map(|id| &run.scores.cases[id]).collect(),
            missed_swap: run.missed_swap,
            fake: run.scores.fake,
        }));
        (!ids.is_empty()).then(|| Self { left_out, ..Self::of(&columns, &ids, margin, false) })
    }

    fn of(columns: &[Column<'_>], ids: &[CaseId], margin: f64, has_stages: bool) -> Self {
        let trials = Vec::from_iter(columns.iter().map(Column::trials));
        let most_repeats = trials.iter().map(VariantTrials::repeats).max().unwrap_or(0);
        let rows = columns.iter().zip(&trials).zip(compare_with_first(&trials));
        let rows = rows.map(|((column, trials), compared)| Row {
            stopped_early: has_stages && trials.repeats() < most_repeats,
            ..column.row(trials, compared.map(|compared| compared.named(|at| ids[at].clone())))
        });
        let (found, name) =
            (choose(&trials, margin), |place: usize| columns[place].name.to_owned());
        let more = |(place, count): (usize, u32)| {
            u64::from(count - trials[place].repeats()) * ids.len() as u64
        };
        let mut choice = Choice {
            variant: found.shown.map(name),
            margin,
            by_cost: found.is_by_cost,
            undecided: found.open.map(|(place, _)| name(place)),
            count: found.open.map(|(_, count)| count),
            more_trials: found.open.map(more),
            excluded: (0..trials.len()).filter(|p| !trials[*p].can_be_chosen()).map(name).collect(),
            summary: String::new(),
        };
        choice.summary = choice.describe(columns.len());
        Self { variants: rows.collect(), choice, left_out: Vec::new() }
    }

    /// Of `compare`. A run has the exit code of its cases.
    pub fn exit(&self) -> Exit {
        let first = &self.variants[0];
        let is_worse = |row: &Row| {
            row.verdict == Some(Verdict::Worse)
                || !row.broken_rules.is_subset(&first.broken_rules)
                || !row.broken_prohibitions.is_subset(&first.broken_prohibitions)
        };
        let is_open =
            |row: &Row| row.verdict.is_none_or(|v| v == Verdict::Undecided) || row.errors > 0;
        match &self.variants[1..] {
            rows if rows.iter().any(is_worse) => Exit::AgentFailed,
            rows if rows.iter().any(is_open) || !self.left_out.is_empty() => Exit::Incomplete,
            _ => Exit::Passed,
        }
    }
}

impl Column<'_> {
    fn trials(&self) -> VariantTrials {
        VariantTrials {
            cases: self.cases.iter().map(|scores| (scores.tally(), scores.errors)).collect(),
            cost_usd: self.mean(|scores| scores.cost_usd),
            broke_prohibition: self.breaks().next().is_some(),
            missed_swap: self.missed_swap,
            is_fake: self.fake,
        }
    }

    /// A case with a `min_pass_rate` of its own has no prohibition but the suite's rules.
    fn breaks(&self) -> impl Iterator<Item = &String> {
        self.cases.iter().flat_map(|scores| {
            let broke = scores.broke.iter().flatten();
            broke
                .filter(|name| scores.min_pass_rate.is_none() || name.starts_with(RULE_NAME_PREFIX))
        })
    }

    /// `None` unless every case with a verdict shows the figure.
    fn mean(&self, figure: fn(&Scores) -> Option<f64>) -> Option<f64> {
        let judged =
            self.cases.iter().filter(|scores| scores.tally().trials() > 0 && !self.missed_swap);
        let figures: Vec<_> = judged.map(|scores| figure(scores)).collect::<Option<_>>()?;
        (!figures.is_empty()).then(|| figures.iter().sum::<f64>() / figures.len() as f64)
    }

    fn row(&self, trials: &VariantTrials, compared: Option<Comparison<CaseId>>) -> Row {
        let tallies = Vec::from_iter(trials.cases.iter().map(|(tally, _)| *tally));
        let rates = Stability::of(&tallies).filter(|_| trials.is_measured());
        let changed = compared.iter().flat_map(|compared| &compared.changed);
        let of_rule = |name: &String| {
            let check = name.strip_prefix(RULE_NAME_PREFIX)?.split(": ").next()?;
            Some(check.rsplit_once('.')?.0.to_owned())
        };
        Row {
            name: self.name.into(),
            pass_rate: rates.as_ref().map(|rates| rates.pass_rate),
            interval: rates.map(|rates| rates.interval),
            cost_usd: trials.cost_usd,
            latency_ms: self.mean(|scores| scores.latency_ms),
            verdict: compared.as_ref().map(|compared| compared.verdict),
            difference: compared.as_ref().map(|compared| compared.difference),
            worse_cases: changed
                .filter(|c| c.verdict == Verdict::Worse)
                .map(|c| c.case.clone())
                .collect(),
            broken_rules: self.breaks().filter_map(of_rule).collect(),
            broken_prohibitions: self
                .breaks()
                .filter(|name| of_rule(name).is_none())
                .cloned()
                .collect(),
            trials: tallies.iter().map(|tally| tally.trials()).sum::<u32>() + trials.errors(),
            errors: trials.errors(),
            stopped_early: false,
            missed_swap: self.missed_swap,
            fake: self.fake,
        }
    }
}
