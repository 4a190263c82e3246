//! A case by itself.

use serde::Serialize;

use super::{BaselineCase, CaseTotals};
use crate::checks::RULE_NAME_PREFIX;
use crate::stats::FlipSource;
use crate::suite::RunSettings;

#[derive(Clone, Copy, Debug)]
pub struct CaseFacts<'a> {
    pub totals: &'a CaseTotals,
    /// The case's own, which replaces the rules for expectations and for its own prohibitions.
    pub min_pass_rate: Option<f64>,
    pub has_prohibition: bool,
    /// Whether the suite has `rules`.
    pub has_rules: bool,
    /// Whether its trials are not those that were asked for: a swap matched no call, or a stage
    /// is still to be played.
    pub lacks_evidence: bool,
    /// Why it flips, if that was found out.
    pub flip: Option<FlipSource>,
    /// `None` without a baseline, and for a case that is new or reworded.
    pub baseline: Option<BaselineCase<'a>>,
}

/// Ordered from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    /// It passes the gate, though it may be flaky.
    Passed,
    /// It has not failed, but something about it is not decided.
    #[default]
    Incomplete,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaseVerdict {
    pub status: CaseStatus,
    /// What it does to the exit code. A case that failed in the baseline too does not fail the run.
    pub gate: CaseStatus,
    /// Whether it fails because a trial broke a prohibition.
    pub broke_prohibition: bool,
    /// The `min_pass_rate` that it fell below.
    pub missed_rate: Option<f64>,
}

impl<'a> CaseFacts<'a> {
    /// A case with no settings of its own and no baseline.
    pub fn of(totals: &'a CaseTotals) -> Self {
        Self {
            totals,
            min_pass_rate: None,
            has_prohibition: false,
            has_rules: false,
            lacks_evidence: false,
            flip: None,
            baseline: None,
        }
    }

    pub(super) fn least_rate(&self, settings: &RunSettings) -> Option<f64> {
        self.min_pass_rate.or(settings.min_pass_rate)
    }

    /// The broken prohibitions that fail it. Its own `min_pass_rate` makes its own prohibitions
    /// checks like any other, but not the suite's rules. The suite's rate changes neither.
    pub fn absolute_breaks(&self) -> impl Iterator<Item = &String> {
        let broke = self.totals.broke.iter();
        broke.filter(|name| self.min_pass_rate.is_none() || name.starts_with(RULE_NAME_PREFIX))
    }

    pub(super) fn could_hide_break(&self) -> bool {
        self.totals.unchecked > 0 && (self.min_pass_rate.is_none() || self.has_rules)
    }

    /// Before any comparison with the baseline. `further` trials are still to be added to it.
    pub(super) fn judge(&self, settings: &RunSettings, further: u32) -> CaseVerdict {
        let (totals, tally) = (self.totals, self.totals.tally);
        let least_rate = self.least_rate(settings);
        // Trials without a verdict count in its favour, since they keep it from passing anyway.
        let most_failed = f64::from(tally.fails) / f64::from((totals.trials() + further).max(1));
        let missed_rate = least_rate.filter(|least| 1.0 - most_failed + 1e-9 < *least);
        let is_named = self.flip.map(|source| settings.flaky_sources.contains(&source));
        let may_not_flip = settings.fail_on_flaky || is_named == Some(true);
        let awaits_blame = is_named.is_none() && !settings.flaky_sources.is_empty();
        let by_settings = if missed_rate.is_some() || (tally.is_flaky() && may_not_flip) {
            CaseStatus::Failed
        } else if totals.without_verdict() + further > 0
            || tally.trials() == 0
            || self.lacks_evidence
            || self.could_hide_break()
            || (tally.is_flaky() && awaits_blame)
        {
            CaseStatus::Incomplete
        } else {
            CaseStatus::Passed
        };
        let broke_prohibition = self.absolute_breaks().next().is_some();
        let mostly_fails = tally.fails > tally.passes;
        // No rate lets a case pass that never passed.
        let fails = mostly_fails && (least_rate.is_none() || tally.passes == 0);
        let status = if broke_prohibition || fails { CaseStatus::Failed } else { by_settings };
        let gate = if self.baseline.is_some() { by_settings } else { status };
        CaseVerdict { status, gate, broke_prohibition, missed_rate }
    }
}

impl CaseVerdict {
    pub(super) fn at_best(&mut self, status: CaseStatus) {
        (self.status, self.gate) = (self.status.max(status), self.gate.max(status));
    }
}
