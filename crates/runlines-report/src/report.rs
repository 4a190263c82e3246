use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use runlines_core::Outcome;
use runlines_core::stats::{Flip, Stability, Tally};
use runlines_core::suite::{Case, RunSettings, Target};
use runlines_engine::event::Verdict;
use runlines_engine::journal::Progress;
use runlines_engine::run::{CaseStatus, CaseTotals, Origin, StoredRun, Totals};
use runlines_engine::trial::{Trial, TrialRecord};
use runlines_engine::{Stop, models_of};
use runlines_lab::labels::Correction;

use crate::{Gate, SinceLast};

/// A run with its trials folded into counts: what every format starts from.
pub struct Report {
    pub run: StoredRun,
    pub totals: Totals,
    /// `None` when no trial has a verdict.
    pub stability: Option<Stability>,
    pub since_last: Option<SinceLast>,
    /// For a run made with `--against`.
    pub gate: Option<Gate>,
    /// For a run with labels.
    pub correction: Option<Correction>,
}

/// The exit codes of the commands that gate on a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Holds = 0,
    AgentFailed = 1,
    BadUsage = 2,
    Incomplete = 3,
    Interrupted = 130,
}

#[derive(Clone, Copy)]
pub struct CaseReport<'a> {
    pub case: &'a Case,
    pub totals: &'a CaseTotals,
    place: usize,
    run: &'a StoredRun,
}

impl Report {
    pub fn of(run: StoredRun) -> io::Result<Self> {
        let (mut totals, gate) = (Totals::of(&run)?, Gate::of(&run)?);
        let broken: HashSet<_> = gate.iter().flat_map(Gate::broken_cases).collect();
        for (case, totals) in run.suite.cases.iter().zip(&mut totals.cases) {
            if broken.contains(&case.id) {
                (totals.status, totals.gate) = (CaseStatus::Failed, CaseStatus::Failed);
            }
        }
        let flaky = totals.cases.iter().filter(|case| case.tally.is_flaky()).count();
        let stability = Stability::of(&totals.tallies()).map(|rates| Stability { flaky, ..rates });
        let correction = Correction::of_run(&run);
        Ok(Self { run, totals, stability, since_last: None, gate, correction })
    }

    pub fn cases(&self) -> impl Iterator<Item = CaseReport<'_>> + Clone {
        let pairs = self.run.suite.cases.iter().zip(&self.totals.cases).enumerate();
        pairs.map(|(place, (case, totals))| CaseReport { case, totals, place, run: &self.run })
    }

    pub fn exit(&self) -> Exit {
        let is_cut_short = self.totals.trials(|case| case.unfinished + case.not_started) > 0;
        let compared = self.gate.as_ref().map_or(Exit::Holds, Gate::exit);
        let has = |status, exit| self.totals.count_in_gate(status) > 0 || compared == exit;
        if is_cut_short && self.run.stop == Some(Stop::Interrupted) {
            Exit::Interrupted
        } else if has(CaseStatus::Failed, Exit::AgentFailed) || self.cost_over_limit().is_some() {
            Exit::AgentFailed
        } else if has(CaseStatus::Incomplete, Exit::Incomplete)
            // With more shards than trials, some have none to check.
            || (self.totals.cases.is_empty() && self.run.plan.shard().is_none())
            || self.run.away.is_some()
        {
            Exit::Incomplete
        } else {
            Exit::Holds
        }
    }

    /// The pass rate of each repeat of the suite. `None` for one without a verdict.
    pub(crate) fn per_run_scores(&self) -> io::Result<Vec<Option<f64>>> {
        let runs = self.run.plan.most_repeats().min(self.run.rated_repeats());
        let mut tallies = vec![Tally::default(); runs as usize];
        for trial in self.run.trials().take_while(|trial| trial.repetition <= runs) {
            if let Progress::Finished(verdict) = self.run.progress(trial.id)? {
                tallies[trial.repetition as usize - 1].record(verdict.outcome);
            }
        }
        Ok(tallies.into_iter().map(Tally::rate).collect())
    }

    /// What the target cost and what `--fail-on-cost` allows, if that is less.
    pub fn cost_over_limit(&self) -> Option<(f64, f64)> {
        let limit = self.run.suite.run.fail_on_cost_usd?;
        let of_target = self
            .totals
            .spend
            .iter()
            .find(|(party, _)| *party == runlines_engine::event::Party::Target);
        of_target
            .map(|(_, spend)| (spend.known_cost_usd, limit))
            .filter(|(cost, limit)| cost > limit)
    }

    /// The roles that no real model or agent played.
    pub fn fake_roles(&self) -> Vec<&'static str> {
        let mocked = (self.run.suite.target == Target::Mock).then_some("target");
        let fakes = models_of(&self.run.suite).into_iter().filter(|(_, model)| model.is_fake());
        let mut roles: Vec<_> =
            mocked.into_iter().chain(fakes.map(|(party, _)| party.name())).collect();
        roles.dedup();
        roles
    }

    /// What a reader must know before trusting the figures.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        let fakes = self.fake_roles().join(", ");
        if self.run.suite.target == Target::Mock {
            caveats.push(
                "MOCK run: the answers are made up from the checks, and no agent was tested."
                    .into(),
            );
        } else if !fakes.is_empty() {
            caveats.push(format!(
                "FAKE models played: {fakes}. They give fixed answers, so this run proves nothing."
            ));
        }
        if let Origin::Replay(source) = &self.run.header.origin {
            caveats.push(format!("Model replies were replayed from {}.", source.display()));
        }
        if let Origin::Regrade(source) = &self.run.header.origin {
            let source = crate::words::near(source).display();
            caveats.push(format!("The conversations are those of {source}, judged again."));
        }
        if let Some(shard) = self.run.plan.shard() {
            caveats.push(format!(
                "This is shard {shard} alone. `runlines merge` gives the whole run's verdict."
            ));
        }
        if let Some(away) = self.run.away.as_ref().filter(|_| !self.run.is_live) {
            caveats.push(format!(
                "The cluster at {} has this run, and may be further; `runlines resume` attaches.",
                away.address
            ));
        }
        if let Origin::Fork(source) = &self.run.header.origin {
            caveats
                .push(format!("Forked from a trial of {}.", crate::words::near(source).display()));
        }
        let skipped = self.run.suite.skipped.iter();
        caveats.extend(skipped.map(|query| format!("Skipped the placeholder query \"{query}\".")));
        caveats.extend(runlines_engine::baseline::skipped_rules(&self.run.suite));
        if let Some((cost, limit)) = self.cost_over_limit() {
            caveats.push(format!(
                "The target cost {}, over the ${limit} of --fail-on-cost.",
                crate::words::dollars(cost)
            ));
        }
        match &self.run.stop {
            _ if self.run.is_live => caveats.push("The run is still going.".into()),
            Some(stop) => caveats.push(format!("The run stopped early: {stop}")),
            None => {}
        }
        caveats
    }
}

pub(crate) fn score_of(
    case: &Case,
    totals: &CaseTotals,
    settings: &RunSettings,
    flip: Option<&Flip>,
) -> String {
    let CaseTotals { tally, errors, unfinished, not_started, .. } = *totals;
    if totals.trials() == 1 {
        return String::new();
    }
    let missed = totals.missed_rate(case, settings);
    let parts = [
        (tally.trials() > 0).then(|| format!("{} of {} passed", tally.passes, tally.trials())),
        missed.map(|least| format!("below its min_pass_rate of {least}")),
        flip.map(|flip| flip.source.to_string()),
        (tally.is_flaky() && totals.gate == CaseStatus::Incomplete && errors == 0)
            .then(|| "not settled".into()),
        (errors > 0).then(|| runlines_core::text::counted(errors, "error")),
        (unfinished + not_started > 0).then(|| format!("{} unfinished", unfinished + not_started)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

impl<'a> CaseReport<'a> {
    pub fn trials(&self) -> impl Iterator<Item = Trial> + use<'a> {
        self.run.trials_of(self.place)
    }

    /// The trial that best shows what is wrong: the first failure, else error, else warning.
    pub fn telling_trial(&self) -> io::Result<Option<(Trial, TrialRecord)>> {
        let tells = |verdict: &Verdict| match self.totals {
            CaseTotals { tally, .. } if tally.fails > 0 => verdict.outcome == Outcome::Fail,
            CaseTotals { errors: 1.., .. } => verdict.outcome == Outcome::Error,
            CaseTotals { warned, .. } => verdict.warned == *warned,
        };
        for trial in self.trials() {
            if matches!(self.run.progress(trial.id)?, Progress::Finished(verdict) if tells(&verdict))
            {
                return Ok(Some((trial.clone(), self.run.record(trial.id)?)));
            }
        }
        Ok(None)
    }

    /// `FAIL`, `FLAKY`, `ERROR`, `OPEN` (unfinished), `WARN` or `PASS`.
    pub fn label(&self) -> &'static str {
        match self.totals.status {
            CaseStatus::Failed => "FAIL",
            _ if self.totals.tally.is_flaky() => "FLAKY",
            CaseStatus::Incomplete if self.totals.errors > 0 => "ERROR",
            CaseStatus::Incomplete => "OPEN",
            CaseStatus::Passed if self.totals.warned => "WARN",
            CaseStatus::Passed => "PASS",
        }
    }

    /// Such as `2 of 3 passed, 1 error`. Empty for a single trial.
    pub fn score(&self) -> String {
        score_of(self.case, self.totals, &self.run.suite.run, self.run.flips.get(&self.case.id))
    }

    /// The file and line where the case is written.
    pub fn location(&self) -> Option<(PathBuf, u32)> {
        let (suite, place) = (&self.run.suite, self.case.place.as_ref()?);
        Some((
            place.file.as_ref().map(|file| suite.dir.join(file)).or(suite.file.clone())?,
            place.line,
        ))
    }

    /// A query has no files of its own.
    pub fn transcript_path(&self, trial: &Trial) -> Option<PathBuf> {
        (!self.case.is_query())
            .then(|| crate::files::folder_of(&self.run.dir, trial.id).join("transcript.md"))
    }
}
