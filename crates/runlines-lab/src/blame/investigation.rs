//! The experiments on one case, cheapest first: the judge, then the agent, then the user.

use runlines_core::Outcome;
use runlines_core::stats::FlipSource;
use runlines_core::suite::Target;
use runlines_core::text::{counted, excerpt};
use runlines_engine::trial::TrialRecord;

use super::repeats::{Explains, RepeatTest};
use super::suspect::Suspect;
use super::{CaseBlame, Repeats, tester};
use crate::{Experiment, LabError, Probe};

pub(super) const NEW_CONVERSATIONS: u32 = 4;
const MAYBE_MORE: &str = "more --rounds would show whether that is the only cause";

pub(super) struct Investigation<'a> {
    pub(super) lab: &'a Experiment,
    pub(super) suspect: &'a Suspect,
    pub(super) rounds: u32,
    pub(super) finding: CaseBlame,
}

#[derive(Clone, Copy)]
enum Part {
    Judge,
    Agent,
}

impl Part {
    /// So many rounds without a change clear it. An agent that fails on a wording and also on
    /// a quarter of the others is then missed once in 50.
    fn steady_rounds(self) -> u32 {
        match self {
            Self::Judge => 4,
            Self::Agent => 7,
        }
    }
}

impl Investigation<'_> {
    pub(super) async fn conclude(mut self) -> Result<CaseBlame, LabError> {
        let investigated = async {
            if self.clear_judge().await? && self.clear_agent().await? {
                self.sample_user().await?;
                tester::review(self.lab, self.suspect, &mut self.finding).await?;
            }
            Ok(())
        };
        match investigated.await {
            Err(stop @ LabError::Stopped(_)) if self.finding.source.is_none() => {
                self.finding.give_up(stop);
            }
            other => drop(LabError::unless_stopped(other)?),
        }
        Ok(self.finding)
    }

    /// Gives whether the cause lies further on.
    async fn clear_judge(&mut self) -> Result<bool, LabError> {
        let Suspect { failed_by_judge, failed_by_code, .. } = self.suspect;
        if failed_by_judge.is_empty() {
            return Ok(true);
        }
        let explains = self.repeat(Part::Judge, &Vec::from_iter(failed_by_judge)).await?;
        let seen = changes(&self.finding.judge, "when the same conversation was judged again");
        match explains {
            Explains::Nothing => return Ok(true),
            Explains::Unknown => {}
            _ if explains == Explains::Some || !failed_by_code.is_empty() => {
                let reason = format!("{seen}, and the failed conversations are worse as well");
                self.finding.conclude(FlipSource::Mixed, reason);
            }
            Explains::All => self.finding.conclude(FlipSource::JudgeFlake, seen),
            _ => self.finding.conclude(FlipSource::JudgeFlake, format!("{seen}; {MAYBE_MORE}")),
        }
        Ok(false)
    }

    /// Gives whether the user's wording is a cause.
    async fn clear_agent(&mut self) -> Result<bool, LabError> {
        if self.suspect.user_is_steady() {
            let reason =
                "the user's messages are the same and the judge is steady, so the answers differ";
            self.finding.conclude(FlipSource::AgentVariance, reason);
            return Ok(false);
        }
        if self.lab.prepared().suite().target == Target::Absent {
            self.finding.give_up("the run has no agent to ask again");
            return Ok(false);
        }
        let explains = self.repeat(Part::Agent, &Vec::from_iter(self.suspect.failed())).await?;
        let seen = changes(&self.finding.agent, "when the same user messages were sent again");
        let (source, reason) = match explains {
            Explains::Unknown => return Ok(false),
            Explains::All => (FlipSource::AgentVariance, seen),
            Explains::AtLeastSome => (FlipSource::AgentVariance, format!("{seen}; {MAYBE_MORE}")),
            Explains::Some => {
                (FlipSource::Mixed, format!("{seen}, and the wording matters as well"))
            }
            Explains::Nothing => {
                (FlipSource::UserVariance, format!("{seen}, so the wording decides"))
            }
        };
        self.finding.conclude(source, reason);
        Ok(source != FlipSource::AgentVariance)
    }

    /// Shows that new users still meet both outcomes.
    async fn sample_user(&mut self) -> Result<(), LabError> {
        for sample in (1..=NEW_CONVERSATIONS).filter(|_| self.suspect.case.simulated) {
            let probe = Probe::fresh(self.suspect.case.clone()).sample(sample);
            self.finding.user.record(outcome(&*self.lab.play(probe).await?));
            if self.finding.user.is_flaky() {
                break;
            }
        }
        Ok(())
    }

    /// Repeats `part` of a failed and a passed trial in each round, until the answer is clear.
    async fn repeat(&mut self, part: Part, failed: &[&TrialRecord]) -> Result<Explains, LabError> {
        let Suspect { case, passed, .. } = self.suspect;
        let (mut explains, mut last_error) = (Explains::Unknown, None);
        let mut test = RepeatTest::new(failed.len(), passed.len(), part.steady_rounds());
        for round in 1..=self.rounds {
            let repeats = match part {
                Part::Judge => &mut self.finding.judge,
                Part::Agent => &mut self.finding.agent,
            };
            for (was, place) in test.pair(round as usize - 1) {
                let record = if was == Outcome::Pass { &passed[place] } else { failed[place] };
                let probe = match part {
                    Part::Judge => Probe::judged_again(case.clone(), record),
                    Part::Agent => {
                        let lines = record.exchanges.iter().map(|exchange| exchange.user.clone());
                        Probe::scripted(case, lines.collect())
                    }
                };
                let again = self.lab.play(probe.sample(round).label(was)).await?;
                test.record((was, place), outcome(&again));
                *repeats = test.repeats;
                last_error = again.verdict.clone().and_then(|verdict| verdict.error).or(last_error);
            }
            explains = test.explains(round == self.rounds);
            let is_broken = repeats.errors >= 6 && repeats.verdicts() == 0;
            if is_broken || !matches!(explains, Explains::Unknown | Explains::AtLeastSome) {
                break;
            }
        }
        self.finding.give_up(match last_error {
            Some(error) => format!("repeats ended in errors: {}", excerpt(&error.to_string(), 200)),
            None => format!("{} did not settle it; raise --rounds", counted(self.rounds, "round")),
        });
        Ok(explains)
    }
}

fn outcome(record: &TrialRecord) -> Outcome {
    record.verdict.as_ref().map_or(Outcome::Error, |verdict| verdict.outcome)
}

fn changes(repeats: &Repeats, when: &str) -> String {
    format!("{} of {} changed {when}", repeats.changed(), counted(repeats.verdicts(), "verdict"))
}
