use std::io;
use std::path::PathBuf;

use runlines_analysis::labels::Correction;
use runlines_core::Outcome;
use runlines_core::stats::{Flip, Stability, Tally};
use runlines_core::suite::{Case, Target};
use runlines_core::text::counted;
use runlines_core::verdict::{CaseStatus, CaseTotals, CaseVerdict, CostLimit, Exit, RunVerdict};
use runlines_engine::event::Verdict;
use runlines_engine::journal::Progress;
use runlines_engine::models_of;
use runlines_engine::run::{Origin, StoredRun, Totals};
use runlines_engine::trial::{Trial, TrialRecord};

use crate::{Gate, SinceLast, VariantTable};

/// A run with its trials folded into counts: what every format starts from.
pub struct Report {
    pub run: StoredRun,
    pub totals: Totals,
    pub verdict: RunVerdict,
    /// `None` when no trial has a verdict.
    pub stability: Option<Stability>,
    pub since_last: Option<SinceLast>,
    /// For a run made with `--against`.
    pub gate: Option<Gate>,
    /// For a run made with `--variants`.
    pub variants: Option<VariantTable>,
    /// For a run with labels.
    pub correction: Option<Correction>,
}

#[derive(Clone, Copy)]
pub struct CaseReport<'a> {
    pub case: &'a Case,
    pub totals: &'a CaseTotals,
    pub verdict: &'a CaseVerdict,
    place: usize,
    run: &'a StoredRun,
}

impl Report {
    pub fn of(run: StoredRun) -> io::Result<Self> {
        let totals = Totals::of(&run)?;
        let verdict = run.verdict(&totals);
        let gate = Gate::of(&run, &verdict)?;
        let flaky = totals.cases.iter().filter(|case| case.tally.is_flaky()).count();
        let stability = Stability::of(&totals.tallies()).map(|rates| Stability { flaky, ..rates });
        let correction = Correction::of_run(&run);
        let variants = VariantTable::of_run(&run, &totals)?;
        Ok(Self { run, totals, verdict, stability, since_last: None, gate, variants, correction })
    }

    pub fn cases(&self) -> impl Iterator<Item = CaseReport<'_>> + Clone {
        let pairs = self.run.suite.cases.iter().zip(&self.totals.cases).enumerate();
        pairs.map(|(place, (case, totals))| CaseReport {
            case,
            totals,
            verdict: &self.verdict.cases[place],
            place,
            run: &self.run,
        })
    }

    pub fn exit(&self) -> Exit {
        self.verdict.exit
    }

    /// Whether `resume` would add trials.
    pub(crate) fn has_stages_left(&self) -> bool {
        self.verdict.compared.as_ref().is_some_and(|compared| compared.has_stages_left)
            || self.run.next_stage_of_variants(&self.totals).is_some()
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

    /// Why `--fail-on-cost` is not satisfied, and what that does to the run.
    pub(crate) fn cost_objection(&self) -> Option<(CaseStatus, String)> {
        let CostLimit { limit_usd, known_cost_usd, status } = self.verdict.cost_limit?;
        let objection = match status {
            CaseStatus::Passed => return None,
            CaseStatus::Failed => format!(
                "The target cost {}, over the ${limit_usd} of --fail-on-cost.",
                crate::words::dollars(known_cost_usd)
            ),
            CaseStatus::Incomplete => format!(
                "The target's cost is unknown, so the ${limit_usd} of --fail-on-cost cannot be checked. Give its model a price, or have it report its cost."
            ),
        };
        Some((status, objection))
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
            let [replayed, live] = runlines_engine::Replay::roles(&self.run.suite).map(|roles| {
                let names = Vec::from_iter(roles.into_iter().map(|role| role.name()));
                if names.is_empty() { "none".into() } else { names.join(", ") }
            });
            let source = crate::words::near(source).display();
            caveats.push(format!(
                "Roles replayed from {source}: {replayed}. Roles that ran live: {live}."
            ));
        }
        if !self.totals.ignored_in_replay.is_empty() {
            let kinds = self.totals.ignored_in_replay.iter().map(|(kind, trials)| {
                format!("{kind} ({})", runlines_core::text::counted(*trials, "trial"))
            });
            let kinds = Vec::from_iter(kinds).join(", ");
            caveats.push(format!("The replay ignored differences from the recording in {kinds}."));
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
        caveats.extend(self.totals.swaps.missed.iter().map(|missed| missed.message.clone()));
        caveats.extend(self.totals.swaps.partial.iter().cloned());
        let skipped = self.run.suite.skipped.iter();
        caveats.extend(skipped.map(|query| format!("Skipped the placeholder query \"{query}\".")));
        caveats.extend(runlines_engine::baseline::skipped_rules(&self.run.suite));
        caveats.extend(self.cost_objection().map(|(_, objection)| objection));
        match &self.run.stop {
            _ if self.run.is_live => caveats.push("The run is still going.".into()),
            Some(stop) => caveats.push(format!("The run stopped early: {stop}")),
            None => {}
        }
        caveats
    }
}

pub(crate) fn score_of(totals: &CaseTotals, verdict: &CaseVerdict, flip: Option<&Flip>) -> String {
    let CaseTotals { tally, errors, unfinished, not_started, unchecked, .. } = *totals;
    if totals.trials() == 1 && (unchecked == 0 || verdict.gate != CaseStatus::Incomplete) {
        return String::new();
    }
    let is_open = verdict.gate == CaseStatus::Incomplete;
    let parts = [
        (tally.trials() > 0).then(|| format!("{} of {} passed", tally.passes, tally.trials())),
        verdict.broke_prohibition.then(|| "broke a prohibition".into()),
        verdict.missed_rate.map(|least| format!("below its min_pass_rate of {least}")),
        (is_open && unchecked > 0).then(|| {
            format!("a prohibition is undecided in {}", counted(unchecked, "failed trial"))
        }),
        flip.map(|flip| flip.source.to_string()),
        (tally.is_flaky() && is_open && errors + unchecked == 0).then(|| "not settled".into()),
        (errors > 0).then(|| counted(errors, "error")),
        (unfinished + not_started > 0).then(|| format!("{} unfinished", unfinished + not_started)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

impl<'a> CaseReport<'a> {
    pub fn trials(&self) -> impl Iterator<Item = Trial> + use<'a> {
        self.run.trials_of(self.place)
    }

    /// The trial that best shows what is wrong: the first to break a prohibition, else the first
    /// failure, error or warning.
    pub fn telling_trial(&self) -> io::Result<Option<(Trial, TrialRecord)>> {
        if !self.totals.broke.is_empty() {
            for trial in self.trials() {
                let record = self.run.record(trial.id)?;
                if record.results.iter().any(|result| !result.broken_prohibitions().is_empty()) {
                    return Ok(Some((trial, record)));
                }
            }
        }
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
        match self.verdict.status {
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
        score_of(self.totals, self.verdict, self.run.flips.get(&self.case.id))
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
