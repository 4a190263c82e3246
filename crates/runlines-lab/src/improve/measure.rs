use std::collections::BTreeSet;

use runlines_core::Outcome;
use runlines_core::stats::Tally;
use runlines_core::suite::Case;
use runlines_core::text::excerpt;
use runlines_engine::transcript;
use runlines_engine::trial::TrialRecord;
use serde::Serialize;

const TRANSCRIPT_CHARS: usize = 3000;

/// How a wording did on some cases. For a tester, a pass is a failure of the agent that it found.
#[derive(Clone, Debug, Default)]
pub struct Measure {
    pub cases: Vec<Trials>,
    /// Only for a tester.
    pub tester_findings: Option<TesterFindings>,
    /// What there is to learn from, one conversation a case at most.
    pub examples: Vec<Example>,
    pub first_error: Option<String>,
    /// The ids of the rules that any trial broke. Only for a target.
    pub broken_rules: BTreeSet<String>,
}

/// One case's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trials {
    pub tally: Tally,
    pub errors: u32,
}

/// What a tester found, and what its conversations took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct TesterFindings {
    pub distinct_failures: u64,
    pub calls: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Example {
    pub case: String,
    pub transcript: String,
    pub findings: Vec<String>,
}

impl Measure {
    /// From 0 to 1. An error scores as a failure, so that no edit leads by breaking hard cases.
    pub fn score(&self) -> f64 {
        let passes: u32 = self.cases.iter().map(|case| case.tally.passes).sum();
        let share = f64::from(passes) / f64::from((self.verdicts() + self.errors()).max(1));
        self.tester_findings.map_or(share, TesterFindings::per_call)
    }

    pub fn verdicts(&self) -> u32 {
        self.cases.iter().map(|case| case.tally.trials()).sum()
    }

    pub fn errors(&self) -> u32 {
        self.cases.iter().map(|case| case.errors).sum()
    }
}

impl FromIterator<Outcome> for Trials {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut trials = Self::default();
        for outcome in outcomes {
            trials.tally.record(outcome);
            trials.errors += u32::from(outcome == Outcome::Error);
        }
        trials
    }
}

impl TesterFindings {
    pub fn per_call(self) -> f64 {
        self.distinct_failures as f64 / self.calls.max(1) as f64
    }
}

impl Example {
    pub(super) fn of(case: &Case, record: &TrialRecord, findings: Vec<String>) -> Self {
        let mut transcript = transcript(&record.exchanges);
        if transcript.len() > TRANSCRIPT_CHARS {
            let head = transcript.floor_char_boundary(TRANSCRIPT_CHARS / 3);
            let tail = transcript.floor_char_boundary(transcript.len() - TRANSCRIPT_CHARS * 2 / 3);
            transcript.replace_range(head..tail, " […] ");
        }
        let findings = findings.iter().map(|finding| excerpt(finding, 400)).collect();
        Self { case: case.id.0.clone(), transcript, findings }
    }
}
