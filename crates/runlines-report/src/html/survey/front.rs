//! The first screen of a run: small however large the run is, so that it can be kept.

use std::io::{self, Write};
use std::path::Path;

use jiff::Timestamp;
use runlines_core::Spend;
use runlines_core::stats::Stability;
use runlines_core::suite::{Suite, Target};
use runlines_core::text::counted;
use runlines_core::verdict::{CaseStatus, CaseTotals};
use runlines_engine::run::{JournalPosition, Origin};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::causes::Causes;
use crate::wholeness::{gaps, is_finished};
use crate::words::{corrected_rate, cost, tokens};
use crate::{Report, SinceLast};

const FILE: &str = "front.json";
const VERSION: u32 = 4;
/// A run with fewer trials is read faster than a browser draws it.
const TRIALS_WORTH_KEEPING: u64 = 2000;
const SAMPLED_CASES: usize = 100;
const LONGEST_CURVE: usize = 50;
const NAMED_CASES: usize = 12;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Front {
    pub(in crate::html) version: u32,
    pub journal_position: JournalPosition,
    pub suite: String,
    pub created_at: Option<Timestamp>,
    pub(in crate::html) run_id: String,
    pub run_name: Option<String>,
    pub(in crate::html) target: String,
    pub(in crate::html) is_imported: bool,
    pub(in crate::html) is_fake: bool,
    pub(in crate::html) is_mock: bool,
    /// Why it does not stand for its whole suite.
    pub(in crate::html) gaps: Vec<String>,
    /// No process plays it, and `resume` has trials to play.
    pub(in crate::html) is_stopped: bool,
    /// It is stopped, and its process did not live to say why.
    pub(in crate::html) was_killed: bool,
    pub has_judge: bool,
    pub(in crate::html) exit: u8,
    pub(in crate::html) rules: Value,
    pub(in crate::html) cases: Counts,
    pub(in crate::html) trials: Counts,
    pub(in crate::html) stability: Option<Stability>,
    pub(in crate::html) corrected: Option<String>,
    pub(in crate::html) caveats: Vec<String>,
    /// A line for each role, then the total.
    pub(in crate::html) spend: Vec<Value>,
    pub(in crate::html) gate: Value,
    pub(in crate::html) variants: Value,
    pub(in crate::html) since_last: Value,
    pub(in crate::html) causes: Value,
    /// How many trials `causes` come from, if not from all.
    pub(in crate::html) causes_sample: Option<usize>,
}

/// Cases or trials. Each is in one count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::html) struct Counts {
    pub(in crate::html) pass: u64,
    pub(in crate::html) flaky: u64,
    pub(in crate::html) fail: u64,
    pub(in crate::html) error: u64,
    pub(in crate::html) open: u64,
}

impl Front {
    /// All but the causes.
    pub fn of(report: &Report) -> io::Result<Self> {
        let Report { run, totals, .. } = report;
        let roles = totals.spend.iter().map(|(party, spend)| (party.name(), spend));
        let is_stopped = !run.is_live
            && run.away.is_none()
            && (report.has_stages_left() || !is_finished(totals));
        let mut front = Self {
            version: VERSION,
            journal_position: run.journal_position()?,
            suite: run.suite.name.clone(),
            created_at: Some(run.header.created_at),
            run_id: run.header.id.clone(),
            run_name: run.header.name.clone(),
            target: target_name(&run.suite),
            variants: super::variants::view(report)?,
            is_imported: matches!(run.header.origin, Origin::Import(_)),
            is_fake: run.is_fake(),
            is_mock: run.suite.target == Target::Mock,
            gaps: gaps(run, totals).into_iter().map(Into::into).collect(),
            is_stopped,
            was_killed: is_stopped && run.stop.is_none(),
            has_judge: run.suite.cases.iter().any(|case| case.needs_judge()),
            rules: json!(totals.rules),
            exit: report.exit() as u8,
            cases: Counts::of_cases(report),
            trials: Counts {
                pass: totals.trials(|case| case.tally.passes),
                fail: totals.trials(|case| case.tally.fails),
                error: totals.trials(|case| case.errors),
                open: totals.trials(|case| case.unfinished + case.not_started),
                flaky: 0,
            },
            corrected: report.correction.as_ref().map(corrected_rate),
            caveats: report.caveats(),
            gate: report
                .gate
                .as_ref()
                .map(|gate| change_by_gate(&json!(gate), gate.notes()))
                .into(),
            ..Self::default()
        };
        front.set_stability(report.stability.clone().filter(|_| report.variants.is_none()));
        front.set_spend(roles.chain([("total", totals.spend.total())]));
        report.since_last.iter().for_each(|since| front.set_since_last(since));
        Ok(front)
    }

    /// Whether a comparison with this earlier run says something about `later`.
    pub fn is_baseline_for(&self, later: &Self) -> bool {
        let kind = |front: &Self| (front.is_fake, front.is_mock);
        self.gaps.is_empty() && self.suite == later.suite && kind(self) == kind(later)
    }

    pub fn is_whole_and_real(&self) -> bool {
        self.gaps.is_empty() && !self.is_fake
    }

    /// The id of its baseline, else that of the last run.
    pub fn compared_with(&self) -> Option<&str> {
        self.gate["baseline"]["run_id"].as_str().or(self.since_last["run_id"].as_str())
    }

    /// Keeps the first screen of a large run in its folder, with the causes of some failures.
    /// It is only a shortcut, so a folder that cannot be written is no error.
    pub fn keep_for(report: &Report) {
        let sampled = || {
            let (mut causes, mut sample) = (Causes::default(), 0);
            let failed = report.cases().filter(|case| case.totals.tally.fails > 0);
            for case in failed.take(SAMPLED_CASES) {
                if let Some((trial, record)) = case.telling_trial()? {
                    causes.add_failure(&trial, &record);
                    sample += 1;
                }
            }
            io::Result::Ok(Self {
                causes: causes.view(),
                causes_sample: Some(sample),
                ..Self::of(report)?
            })
        };
        if report.totals.trials(CaseTotals::trials) >= TRIALS_WORTH_KEEPING {
            sampled().iter().for_each(|front| front.keep(&report.run.dir));
        }
    }

    pub fn keep(&self, dir: &Path) {
        let Counts { pass, fail, error, open, .. } = self.trials;
        if pass + fail + error + open >= TRIALS_WORTH_KEEPING && !self.journal_position.is_live {
            // Made anew, so that a link in its place is not followed.
            let _ = std::fs::remove_file(dir.join(FILE));
            let file = std::fs::File::create_new(dir.join(FILE));
            let _ = file.and_then(|mut file| file.write_all(json!(self).to_string().as_bytes()));
        }
    }

    /// `None` if it is missing, damaged, of another format or behind the journal.
    pub fn kept(dir: &Path, journal_position: JournalPosition) -> Option<Self> {
        let front: Self = serde_json::from_slice(&std::fs::read(dir.join(FILE)).ok()?).ok()?;
        (front.version == VERSION && front.journal_position == journal_position).then_some(front)
    }

    pub(in crate::html) fn set_stability(&mut self, mut stability: Option<Stability>) {
        if let Some(Stability { pass_hat_k, pass_at_k, .. }) = &mut stability {
            pass_hat_k.truncate(LONGEST_CURVE);
            pass_at_k.truncate(LONGEST_CURVE);
        }
        self.stability = stability;
    }

    pub(in crate::html) fn set_spend<'a>(&mut self, roles: impl Iterator<Item = (&'a str, Spend)>) {
        let line = |(role, spend): (&str, Spend)| json!({"role": role, "calls": spend.calls, "tokens": tokens(&spend), "cost": cost(&spend), "usd": spend.known_cost_usd});
        self.spend = roles.map(line).collect();
    }

    pub(in crate::html) fn set_since_last(&mut self, since: &SinceLast) {
        let groups = since.groups().into_iter().map(|group| {
            let named = &group.cases[..group.cases.len().min(NAMED_CASES)];
            json!({"kind": group.kind, "count": group.cases.len(), "cases": named})
        });
        self.since_last = json!({
            "run_id": since.run_id,
            "verdict": since.verdict,
            "groups": Vec::from_iter(groups),
            "even_shift": since.even_shift(),
            "no_change": since.no_change(),
        });
    }
}

fn target_name(suite: &Suite) -> String {
    let name = suite.target.facts().name;
    match suite.target.swap().and_then(|swap| swap.model.as_ref()) {
        _ if !suite.variants.is_empty() => counted(suite.variants.len(), "variant"),
        Some(model) => format!("{name} on {model}"),
        None => name.into(),
    }
}

/// From the keys of a gate in the JSON report.
pub(in crate::html) fn change_by_gate(gate: &Value, notes: Vec<String>) -> Value {
    let keys = ["verdict", "baseline", "candidate", "compared_cases", "difference", "interval"];
    let mut change = Value::from_iter(keys.map(|key| (key, gate[key].clone())));
    let changed = gate["changed"].as_array().map_or(&[][..], Vec::as_slice);
    change["changed"] = changed[..changed.len().min(NAMED_CASES)].into();
    change["more_changed"] = changed.len().saturating_sub(NAMED_CASES).into();
    change["notes"] = notes.into();
    change
}

impl Counts {
    fn of_cases(report: &Report) -> Self {
        let mut counts = Self::default();
        for case in report.cases() {
            *match case.verdict.status {
                CaseStatus::Failed => &mut counts.fail,
                _ if case.totals.tally.is_flaky() => &mut counts.flaky,
                CaseStatus::Incomplete if case.totals.errors > 0 => &mut counts.error,
                CaseStatus::Incomplete => &mut counts.open,
                CaseStatus::Passed => &mut counts.pass,
            } += 1;
        }
        counts
    }
}
