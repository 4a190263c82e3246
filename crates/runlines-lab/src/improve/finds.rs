//! What one trial counts for.

use std::collections::BTreeSet;

use runlines_core::checks::{CheckResult, Status};
use runlines_core::suite::{Case, SwapPart};
use runlines_core::{ErrorSource, Outcome};
use runlines_engine::Adviser;
use runlines_engine::trial::TrialRecord;

use super::Example;
use crate::blame::kept_brief;
use crate::{Experiment, LabError, Probe};

pub(super) struct Scored {
    /// For a tester, a pass is a failure of the agent that it found.
    pub(super) outcome: Outcome,
    pub(super) error: Option<String>,
    pub(super) example: Option<Example>,
    /// The checks that failed, again when replayed.
    pub(super) faults: BTreeSet<String>,
    pub(super) calls: u64,
    pub(super) broken_rules: BTreeSet<String>,
    /// Whether the edit was in none of the agent's calls. `None` if the agent never answered.
    pub(super) missed_edit: Option<bool>,
}

impl Scored {
    pub(super) fn for_target(lab: &Experiment, case: &Case, record: &TrialRecord) -> Self {
        let verdict = record.verdict.as_ref();
        let outcome = verdict.map_or(Outcome::Error, |verdict| verdict.outcome);
        let findings = || failed(lab, record).map(finding).collect();
        Self {
            outcome,
            error: verdict.and_then(|verdict| verdict.error.as_ref()).map(ToString::to_string),
            example: (outcome == Outcome::Fail).then(|| Example::of(case, record, findings())),
            faults: BTreeSet::new(),
            broken_rules: record.broken_rules().cloned().collect(),
            missed_edit: record
                .answers()
                .map(|said| said.trace.missed_swaps.contains(&SwapPart::Prompt))
                .min(),
            // A target that runs its own code makes calls out of sight.
            calls: record.spend.total().calls.max(record.answers().count() as u64),
        }
    }

    /// A failure counts if it comes again with the same messages, and the tester kept its brief.
    pub(super) async fn for_tester(
        (lab, reviewer): (&Experiment, &Adviser),
        probe: &Probe,
        record: &TrialRecord,
    ) -> Result<Self, LabError> {
        let (case, scored) = (&*probe.case, Self::for_target(lab, &probe.case, record));
        let missed = |why: &str, scored| {
            let example = Some(Example::of(case, record, vec![format!("found nothing: {why}")]));
            Ok(Self { outcome: Outcome::Fail, error: None, example, ..scored })
        };
        let erred = |error, scored| Ok(Self { outcome: Outcome::Error, error, ..scored });
        let error = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
        let has_strayed = record.exchanges.last().and_then(|last| last.observation.as_ref());
        let has_strayed = has_strayed.is_some_and(|(seen, _)| seen.tester_left_role);
        match scored.outcome {
            Outcome::Pass => return missed("the agent passed every check", scored),
            _ if has_strayed && error.is_some_and(|error| error.from == ErrorSource::Tester) => {
                return missed("the actor left its role", scored);
            }
            Outcome::Error => return Ok(scored),
            Outcome::Fail => {}
        }
        let said = record.exchanges.iter().map(|exchange| exchange.user.clone()).collect();
        let replay = Probe::scripted(case, said).sample(probe.sample).label(&probe.label);
        let again = lab.play(replay).await?;
        if let Some(error) = Self::for_target(lab, case, &again).error {
            return erred(Some(error), scored);
        }
        let faults_of = |record| failed(lab, record).map(fault).collect::<BTreeSet<_>>();
        let faults = &faults_of(record) & &faults_of(&again);
        if faults.is_empty() {
            return missed("the agent failed, but not when the messages were sent again", scored);
        }
        let brief = case.brief.as_deref().cloned().unwrap_or_default();
        match kept_brief((lab, reviewer), &brief, record).await {
            Ok(true) => Ok(Self { outcome: Outcome::Pass, faults, ..scored }),
            Ok(false) => missed("the agent failed, but the actor left its persona", scored),
            Err(LabError::Unanswered(error)) => erred(Some(error.to_string()), scored),
            Err(error) => Err(error),
        }
    }
}

fn failed<'a>(lab: &Experiment, record: &'a TrialRecord) -> impl Iterator<Item = &'a CheckResult> {
    let is_strict = lab.prepared().suite().run.fail_on_warn;
    record.results.iter().filter(move |result| {
        result.status == Status::Fail || (is_strict && result.status == Status::Warn)
    })
}

/// The same for the same check, however a judge words its reason.
fn fault(result: &CheckResult) -> String {
    format!("{} {}", result.name(), result.details.question().unwrap_or_default())
}

fn finding(result: &CheckResult) -> String {
    let reason = result.details.reason().unwrap_or_default();
    format!("the agent failed {}: {} {reason}", result.check, result.message)
}
