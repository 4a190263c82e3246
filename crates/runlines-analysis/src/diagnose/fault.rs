//! A broken check of a trial: which rule it is, and in which reply it broke.

use runlines_core::checks::{CheckResult, Evidence, Reads, Status};
use runlines_core::suite::Case;
use runlines_core::trace::Trace;
use runlines_engine::trial::TrialRecord;
use runlines_engine::{contains_quote, transcript};

#[derive(Clone, Debug)]
pub struct Fault {
    pub result: CheckResult,
    /// From 1. The last reply, unless an earlier one is known to be it.
    pub turn: u32,
}

impl Fault {
    /// Failures first, then warnings.
    pub fn all_in(case: &Case, record: &TrialRecord) -> Vec<Self> {
        let broken = record.results.iter().filter(|result| is_broken(result));
        let of = |result: &CheckResult| {
            let fault = Self { result: result.clone(), turn: record.answers().count() as u32 };
            Self { turn: fault.locate(case, record).unwrap_or(fault.turn), ..fault }
        };
        let mut faults: Vec<_> = broken.map(of).collect();
        faults.sort_by_key(|fault| fault.result.status != Status::Fail);
        faults
    }

    pub fn check(&self) -> &str {
        &self.result.check
    }

    /// Whether `name` is its check's key, or its rule's id.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.check() || Some(name) == self.result.rule.as_deref()
    }

    /// The criterion or rubric, if a judge found it.
    pub fn question(&self) -> Option<&str> {
        self.result.details.question()
    }

    pub fn is_about_action(&self) -> bool {
        self.result.is_about_action()
    }

    /// Whether it is found by reading a single reply, which is that of `turn`.
    pub fn is_about_one_reply(&self) -> bool {
        self.result.reply.is_some()
            || (self.result.info().reads == Reads::Answer && !self.is_about_action())
    }

    /// Where `record` breaks the same rule of the same check, over the same tool or term.
    pub fn found_in<'a>(&self, record: &'a TrialRecord) -> Option<&'a CheckResult> {
        record.results.iter().find(|result| self.is_like(result))
    }

    fn is_like(&self, other: &CheckResult) -> bool {
        let (own, others) = match self.result.violations.is_empty() {
            true => (&self.result.missing, &other.missing),
            false => (&self.result.violations, &other.violations),
        };
        is_broken(other)
            && other.check == self.result.check
            && other.details.question() == self.question()
            && other.rule == self.result.rule
            && (own.is_empty() || own.iter().any(|subject| others.contains(subject)))
    }

    fn locate(&self, case: &Case, record: &TrialRecord) -> Option<u32> {
        if let Some(quote) = self.result.details.quote() {
            let mut rounds = record.exchanges.chunks(1).map(transcript).zip(1..);
            return rounds.find(|(talk, _)| contains_quote(talk, quote)).map(|(_, turn)| turn);
        }
        if self.result.reply.is_some() || !self.is_about_action() {
            return self.result.reply;
        }
        // An action cannot be undone, so the check is broken from its reply on.
        let turns: Vec<_> = (1..=self.turn).collect();
        let passes_until = |turn: &u32| {
            !results_until(case, record, *turn).iter().any(|result| self.is_like(result))
        };
        turns.get(turns.partition_point(passes_until)).copied()
    }
}

/// What the checks on the whole talk would have found, had it ended after `turn`.
fn results_until(case: &Case, record: &TrialRecord, turn: u32) -> Vec<CheckResult> {
    let answers = || record.answers().take(turn as usize);
    let replies: Vec<_> = answers().map(|answer| &answer.message).collect();
    let trace = &Trace::joined(answers().map(|answer| &answer.trace));
    let evidence =
        Evidence::of_messages(&replies, 1, trace).with_baseline(case.baseline.as_deref());
    let of_rules = case.rules.iter().flat_map(|rule| rule.evaluate(&evidence));
    case.checks.evaluate(&evidence).into_iter().chain(of_rules).collect()
}

fn is_broken(result: &CheckResult) -> bool {
    matches!(result.status, Status::Fail | Status::Warn)
}
