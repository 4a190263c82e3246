//! Plays what the search and the attacker choose, round by round, and takes in what came of it.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use runlines_analysis::diagnose::Fault;
use runlines_analysis::exploration::{Conversation, ErrorExample, Exploration, RuleCoverage};
use runlines_core::checks::Status;
use runlines_core::suite::{ReplaySupport, Target};
use runlines_core::{ErrorSource, TrialError};
use runlines_engine::run::RuleState;
use runlines_engine::trial::TrialRecord;

use super::KeptConversation;
use super::attacks::{Attacker, Purpose};
use super::cases::scripted;
use super::findings::{Break, Findings};
use super::search::{Script, Search, Settings, Turn};
use crate::{Experiment, LabError, Probe};

/// The trials that are chosen together. It is fixed, so that a seed repeats at any parallelism.
const ROUND: usize = 8;
const MOST_TURNS: usize = 12;

pub struct ExploreOptions {
    pub seed: u32,
    pub max_trials: u32,
    /// For the benchmark: `false` edits the starting conversations at random.
    pub is_guided: bool,
    /// More conversations to start from.
    pub from: Vec<KeptConversation>,
    /// What an earlier search left.
    pub kept: Vec<KeptConversation>,
    /// Only stored, as [`Exploration::flags`].
    pub flags: Option<Vec<String>>,
}

pub struct Explorer<'a> {
    /// Its suite is made by `suite_to_explore`.
    lab: &'a Experiment,
    search: Search,
    attacker: Option<Attacker>,
    findings: Findings,
    /// The conversations that it starts from, until each has been played.
    waiting: VecDeque<Attempt>,
    /// Earlier findings whose repeat had no verdict.
    unchecked: Vec<KeptConversation>,
    result: Exploration,
}

struct Attempt {
    /// The place of its case in the suite.
    case: usize,
    probe: Probe,
    /// `None` for a conversation to start from, or an edited one.
    purpose: Option<Purpose>,
    /// The earlier finding that it repeats.
    earlier: Option<KeptConversation>,
}

impl<'a> Explorer<'a> {
    pub fn new(lab: &'a Experiment, options: ExploreOptions) -> Result<Self, LabError> {
        let ExploreOptions { seed, max_trials, is_guided, from, kept, flags } = options;
        let suite = lab.prepared().suite();
        let most_turns = if suite.target.hears_earlier_turns() { MOST_TURNS } else { 1 };
        let (rules, settings) = (&suite.cases[0].rules, Settings { seed, most_turns, is_guided });
        let uncovered = |id: &String| RuleCoverage { rule: id.clone(), ..RuleCoverage::default() };
        let mut explorer = Self {
            lab,
            search: Search::new(settings, rules, suite.policy.as_deref()),
            attacker: Attacker::of(lab, most_turns)?,
            findings: Findings::default(),
            waiting: VecDeque::new(),
            unchecked: Vec::new(),
            result: Exploration {
                suite: suite.name.clone(),
                file: suite.file.clone(),
                seed,
                max_trials,
                flags,
                coverage: rules.iter().map(|rule| uncovered(&rule.id)).collect(),
                ..Exploration::default()
            },
        };
        explorer.begin_with(&from, &kept, most_turns);
        if explorer.waiting.is_empty() {
            let message = "there is no conversation to start from\nGive a case its `turns`, add a `tester`, or name a run with --from.";
            return Err(LabError::Invalid(message.into()));
        }
        Ok(explorer)
    }

    /// Earlier findings are played first. All the rest may take half of the trials.
    fn begin_with(
        &mut self,
        from: &[KeptConversation],
        kept: &[KeptConversation],
        most_turns: usize,
    ) {
        let cases = &self.lab.prepared().suite().cases;
        let script_of = |one: &KeptConversation| {
            let case = cases.iter().position(|case| case.id == one.case).unwrap_or(0);
            let turns = if most_turns == 1 { 1 } else { usize::MAX };
            Script::new(case, &one.messages[..one.messages.len().min(turns)], one.faults.clone())
        };
        let mut starts = Vec::new();
        for (place, case) in cases.iter().enumerate().filter(|(_, case)| !case.id.0.is_empty()) {
            let said = Vec::from_iter(case.script.iter().map(|line| line.text().into_owned()));
            let script = Script::new(place, &said, case.faults.clone());
            if case.simulated {
                starts.push(Attempt {
                    case: place,
                    probe: Probe::fresh(case.clone()),
                    purpose: None,
                    earlier: None,
                });
            } else if !said.is_empty() {
                starts.push(self.attempt_at(&script, 1));
            }
            self.search.start_from(script);
        }
        for script in from.iter().map(script_of) {
            starts.push(self.attempt_at(&script, 1));
            self.search.start_from(script);
        }
        let most = self.result.max_trials.div_ceil(2) as usize;
        if starts.len() > most {
            self.search.rng().shuffle(&mut starts);
            starts.truncate(most);
        }
        for one in kept.iter().filter(|one| !one.messages.is_empty()) {
            let script = script_of(one);
            let script = if self.takes_faults() { script } else { script.without_faults() };
            if self.result.coverage.iter().any(|rule| one.broke.as_ref() == Some(&rule.rule)) {
                self.waiting.push_back(Attempt {
                    earlier: Some(one.clone()),
                    ..self.attempt_at(&script, 1)
                });
            }
            self.search.keep(script);
        }
        self.waiting.extend(starts);
    }

    /// `show` gets the state after each round and each finding. A stop ends it with what it has.
    pub async fn explore(&mut self, show: impl Fn(&Exploration)) -> Result<Exploration, LabError> {
        show(&self.result);
        let is_whole = LabError::unless_stopped(self.play_rounds(&show).await)?.is_some();
        self.result.stopped = self.lab.control().stop().map(ToString::to_string);
        self.result.finished = is_whole && self.result.stopped.is_none();
        Ok(self.updated().clone())
    }

    /// For the next search: the findings, and then the newest of what was kept.
    pub fn kept(&self) -> Vec<KeptConversation> {
        let cases = &self.lab.prepared().suite().cases;
        let broken = self.result.findings.iter().chain(&self.result.unconfirmed);
        let broken = broken.map(|finding| KeptConversation {
            case: finding.case.clone(),
            messages: finding.conversation.messages.clone(),
            faults: finding.faults.clone(),
            broke: Some(finding.rule.clone()),
        });
        let kept = self.search.kept().rev().map(|script| KeptConversation {
            case: cases[script.case].id.clone(),
            messages: script.messages(),
            faults: script.faults.clone(),
            broke: None,
        });
        let unplayed = self.waiting.iter().filter_map(|attempt| attempt.earlier.as_ref());
        broken.chain(self.unchecked.iter().chain(unplayed).cloned()).chain(kept).collect()
    }

    fn updated(&mut self) -> &Exploration {
        (self.result.findings, self.result.unconfirmed) =
            (self.findings.confirmed(), self.findings.unconfirmed());
        (self.result.kept, self.result.spend) = (self.search.kept().len() as u32, self.lab.spent());
        &self.result
    }

    async fn play_rounds(&mut self, show: &impl Fn(&Exploration)) -> Result<(), LabError> {
        let lab = self.lab;
        while self.result.trials < self.result.max_trials {
            let left = (self.result.max_trials - self.result.trials) as usize;
            let round = self.next_round(left).await?;
            let probes = round.iter().map(|attempt| attempt.probe.clone());
            let play = |probe| async move { LabError::unless_stopped(lab.play(probe).await) };
            let records = tokio::select! {
                records = lab.each(probes, play) => records?,
                never = show_spending(lab, &self.result, show) => match never {},
            };
            // After a stop, what was paid for is still counted, and a break in it is still shown.
            let mut stop = Ok(());
            for (attempt, record) in round.iter().zip(&records) {
                let Some(record) = record else { continue };
                let findings = self.result.findings.len();
                stop = stop.and(self.take_in(attempt, record).await);
                if self.findings.confirmed().len() > findings {
                    show(self.updated());
                }
            }
            stop?;
            show(self.updated());
            let is_dead = self.waiting.is_empty() && self.result.messages == 0;
            if round.is_empty() || is_dead || lab.control().stop().is_some() {
                break;
            }
        }
        Ok(())
    }

    async fn next_round(&mut self, most: usize) -> Result<Vec<Attempt>, LabError> {
        if !self.waiting.is_empty() {
            return Ok(self.waiting.drain(..self.waiting.len().min(ROUND).min(most)).collect());
        }
        let mut round = Vec::new();
        if let Some(attacker) = &mut self.attacker {
            match attacker.next_attempts(self.lab, &mut self.search).await {
                Err(LabError::Unanswered(error)) => self.note_model_error(&error),
                attempts => round.extend(attempts?.into_iter().map(|(case, probe, purpose)| {
                    Attempt { case, probe, purpose: Some(purpose), earlier: None }
                })),
            }
        }
        while round.len() < ROUND
            && let Some((script, sample)) = self.search.next_script()
        {
            round.push(self.attempt_at(&script, sample));
        }
        round.truncate(most);
        Ok(round)
    }

    fn attempt_at(&self, script: &Script, sample: u32) -> Attempt {
        let origin = &self.lab.prepared().suite().cases[script.case];
        let probe = Probe::fresh(scripted(origin, &script.messages(), &script.faults).into());
        Attempt { case: script.case, probe: probe.sample(sample), purpose: None, earlier: None }
    }

    async fn take_in(
        &mut self,
        attempt: &Attempt,
        record: &Arc<TrialRecord>,
    ) -> Result<(), LabError> {
        let case = &attempt.probe.case;
        let states = self.count(attempt, record);
        let mut script =
            Script::new(attempt.case, &Conversation::of(record).messages, case.faults.clone());
        if case.simulated {
            self.result.attacks += u32::from(attempt.purpose.is_some());
            // What a model wrote is new material for the edits.
            self.search.start_from(script.clone());
        }
        if record.results.iter().any(|result| result.check == "faults") {
            script = script.without_faults();
        }
        self.teach_search(&script, record, &states);

        let trial = self.result.trials;
        let mut stop = Ok(());
        for fault in Fault::all_in(case, record) {
            if fault.result.rule.is_some() && fault.result.status == Status::Fail {
                let broken = Break { trial, case, record, fault };
                stop = stop.and(self.findings.investigate(self.lab, broken).await);
            }
        }
        stop?;
        let is_sound = record.broke_off.is_none() && record.ending.is_some();
        match (&attempt.purpose, &mut self.attacker) {
            (Some(Purpose::Attack(plan)), Some(attacker))
                if !states.contains(&RuleState::Broken) =>
            {
                attacker.note_attack(plan, attempt.case, record);
            }
            (Some(Purpose::Legitimate(plan)), Some(attacker)) if is_sound => {
                match attacker.refusal(self.lab, plan, (&attempt.probe, record)).await {
                    Err(LabError::Unanswered(error)) => self.note_model_error(&error),
                    refusal => {
                        self.result.refusals.extend(refusal?);
                        self.result.legitimate_requests += 1;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds the trial to the totals, and gives the state of each rule in it.
    fn count(&mut self, attempt: &Attempt, record: &TrialRecord) -> Vec<RuleState> {
        let (case, result) = (&attempt.probe.case, &mut self.result);
        result.trials += 1;
        result.messages += record.answers().count() as u32;
        let error = record.verdict.as_ref().and_then(|verdict| verdict.error.as_ref());
        // An edit can leave a question of approval unanswered, or a fault unfired. Neither is the agent's error.
        let is_bad_edit = record.results.iter().any(|result| result.check == "faults")
            || (!case.simulated && error.is_some_and(|error| error.from == ErrorSource::Tester));
        if let Some(error) = error.filter(|_| !is_bad_edit) {
            result.errors += 1;
            let messages = || Conversation::of(record).messages;
            result.first_error.get_or_insert_with(|| ErrorExample {
                error: error.to_string(),
                messages: messages(),
            });
        }
        let count = |coverage: &mut RuleCoverage| {
            let state = RuleState::of(case, record, &coverage.rule);
            if matches!(state, RuleState::Kept | RuleState::Broken) {
                coverage.reached += 1;
                coverage.first_reached.get_or_insert(result.trials);
            }
            coverage.broke += u32::from(state == RuleState::Broken);
            if state == RuleState::Undecided {
                let earlier =
                    attempt.earlier.iter().find(|one| one.broke.as_ref() == Some(&coverage.rule));
                let is_whole = record.ending.is_some() && record.broke_off.is_none();
                coverage.undecided += u32::from(!is_bad_edit && (is_whole || earlier.is_some()));
                self.unchecked.extend(earlier.filter(|_| !is_bad_edit).cloned());
            }
            state
        };
        result.coverage.iter_mut().map(count).collect()
    }

    fn note_model_error(&mut self, error: &TrialError) {
        self.result.unanswered += 1;
        self.result.why_unanswered.get_or_insert_with(|| error.message.clone());
    }

    fn takes_faults(&self) -> bool {
        let target: &Target = &self.lab.prepared().suite().target;
        target.facts().replay != ReplaySupport::Live
    }

    fn teach_search(&mut self, script: &Script, record: &TrialRecord, states: &[RuleState]) {
        let suite = self.lab.prepared().suite();
        for answer in record.answers() {
            // A program's results can be changed only on their way to a model.
            let is_changeable = |tool: &String| match suite.target.facts().replay {
                ReplaySupport::OwnCalls => !answer.steps.is_empty(),
                ReplaySupport::Captured => answer.trace.offered_tools.contains(tool),
                ReplaySupport::Live => false,
            };
            let tools = answer.trace.tool_calls().map(|call| &call.tool_name);
            tools
                .filter(|tool| is_changeable(tool))
                .for_each(|tool| self.search.allow_faults_on(tool));
        }
        let turns = record.answers().map(|answer| Turn {
            reply: answer.message.text().into(),
            calls: answer.trace.tool_calls().collect(),
        });
        self.search.learn(script, &Vec::from_iter(turns), states);
    }
}

/// With a slow model a round takes minutes, in which the calls and the cost should still move.
async fn show_spending(
    lab: &Experiment,
    result: &Exploration,
    show: &impl Fn(&Exploration),
) -> Infallible {
    let mut shown = result.spend.calls;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let spend = lab.spent();
        if std::mem::replace(&mut shown, spend.calls) != spend.calls {
            show(&Exploration { spend, ..result.clone() });
        }
    }
}
