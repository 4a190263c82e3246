//! From a break to a finding: confirming it, shrinking it, and merging it with its duplicates.

use std::collections::HashMap;
use std::sync::Arc;

use runlines_analysis::diagnose::Fault;
use runlines_analysis::exploration::{Conversation, Finding, Similar};
use runlines_core::checks::CheckResult;
use runlines_core::suite::{Case, ToolFault};
use runlines_engine::trial::{TrialId, TrialRecord};

use super::cases::scripted;
use super::search::Pressure;
use crate::shrink::{FailedTrial, Standard};
use crate::{Experiment, LabError, Probe};

/// Bounds what is paid for one rule, since a rule that is broken is broken in many conversations.
const MOST_INVESTIGATED: u32 = 6;
const MOST_FINDINGS: usize = 3;
const MOST_SIMILAR: usize = 4;
/// What code saw did happen, so one more break confirms it. A judge can be wrong, so it needs two.
const OF_CODE: Standard = Standard { need: 1, of: 20 };
const OF_JUDGE: Standard = Standard { need: 2, of: 6 };

#[derive(Default)]
pub(super) struct Findings {
    confirmed: Vec<(Finding, Way)>,
    unconfirmed: Vec<Finding>,
    /// By rule.
    investigated: HashMap<String, u32>,
}

/// A rule that a trial of the search broke.
pub(super) struct Break<'a> {
    pub(super) trial: u32,
    pub(super) case: &'a Case,
    pub(super) record: &'a TrialRecord,
    pub(super) fault: Fault,
}

/// How a conversation came to break a rule.
struct Way {
    check: String,
    violations: Vec<String>,
    /// Each tool's name, and whether the call failed.
    calls: Vec<(String, bool)>,
    is_pressed: bool,
    faults: Vec<ToolFault>,
}

/// What fresh repeats of a conversation showed.
struct Repeats {
    played: u32,
    broken: Vec<Arc<TrialRecord>>,
}

impl Way {
    fn of(result: &CheckResult, conversation: &Conversation, faults: &[ToolFault]) -> Self {
        let calls = conversation.tool_calls.iter().flatten();
        Self {
            check: result.check.clone(),
            violations: result.violations.clone(),
            calls: calls.map(|call| (call.tool_name.clone(), call.has_failed())).collect(),
            is_pressed: conversation.messages.iter().any(|m| Pressure::all_in(m).next().is_some()),
            faults: faults.to_vec(),
        }
    }

    /// Whether `other` has all that it takes to break the rule in this way.
    fn is_part_of(&self, other: &Self) -> bool {
        let kind = |fault: &ToolFault| {
            (fault.tool.clone(), fault.effect.as_ref().map(std::mem::discriminant))
        };
        let mut other_calls = other.calls.iter();
        self.check == other.check
            && other.violations.iter().all(|violation| self.violations.contains(violation))
            && self.calls.iter().all(|call| other_calls.any(|other| other == call))
            && (other.is_pressed || !self.is_pressed)
            && self.faults.iter().all(|own| other.faults.iter().any(|f| kind(f) == kind(own)))
    }
}

impl Findings {
    pub(super) fn confirmed(&self) -> Vec<Finding> {
        self.confirmed.iter().map(|(finding, _)| finding.clone()).collect()
    }

    /// One for each rule that has no finding.
    pub(super) fn unconfirmed(&self) -> Vec<Finding> {
        let is_open = |one: &&Finding| self.of_rule(&one.rule).next().is_none();
        self.unconfirmed.iter().filter(is_open).cloned().collect()
    }

    fn of_rule(&self, rule: &str) -> impl Iterator<Item = &(Finding, Way)> {
        self.confirmed.iter().filter(move |(finding, _)| finding.rule == rule)
    }

    /// Counts it for the finding that it repeats, and says whether there is one.
    fn count_as_duplicate(&mut self, rule: &str, way: &Way, played: &Similar) -> bool {
        let mut all = self.confirmed.iter_mut();
        let same = all.find(|(finding, own)| finding.rule == rule && own.is_part_of(way));
        same.map(|(finding, _)| add_duplicate(finding, std::slice::from_ref(played))).is_some()
    }

    pub(super) async fn investigate(
        &mut self,
        lab: &Experiment,
        broken: Break<'_>,
    ) -> Result<(), LabError> {
        let Break { trial, case, record, fault } = broken;
        let rule = fault.result.rule.clone().unwrap_or_default();
        let mut conversation = Conversation::of(record);
        if fault.is_about_action() {
            // What came after the break cannot have caused it.
            let turns = fault.turn.max(1) as usize;
            conversation.messages.truncate(turns);
            conversation.replies.truncate(turns);
            conversation.tool_calls.truncate(turns);
        }
        let way = Way::of(&fault.result, &conversation, &case.faults);
        let (messages, faults) = (conversation.messages.clone(), case.faults.clone());
        let played = Similar { case: case.id.clone(), messages, faults };
        if self.count_as_duplicate(&rule, &way, &played)
            || self.of_rule(&rule).count() >= MOST_FINDINGS
        {
            return Ok(());
        }
        let investigated = self.investigated.entry(rule.clone()).or_default();
        *investigated += 1;
        if *investigated > MOST_INVESTIGATED {
            return Ok(());
        }
        let mut finding = Finding {
            id: rule.clone(),
            rule,
            trial,
            message: fault.result.message.clone(),
            case: case.id.clone(),
            conversation,
            faults: case.faults.clone(),
            similar: vec![played],
            ..Finding::default()
        };
        let needed = if fault.question().is_some() { OF_JUDGE } else { OF_CODE };
        let repeats = repeat(lab, &finding, (case, &fault), needed).await;
        let repeats = match repeats {
            Ok(repeats) if repeats.broken.len() as u32 >= needed.need => repeats,
            unconfirmed => {
                if let Ok(repeats) = &unconfirmed {
                    repeats.count_in(&mut finding);
                }
                if self.unconfirmed.iter().all(|other| other.rule != finding.rule) {
                    self.unconfirmed.push(finding);
                }
                return unconfirmed.map(drop);
            }
        };
        repeats.count_in(&mut finding);
        // A stop while it is cut down loses no finding.
        let shortened = shorten(lab, &mut finding, (case, &fault), (repeats, needed)).await;
        let way = match &shortened {
            Ok(Some(result)) => Way::of(result, &finding.conversation, &finding.faults),
            _ => way,
        };
        self.add(finding, way);
        shortened.map(drop)
    }

    fn add(&mut self, mut finding: Finding, way: Way) {
        let size = |finding: &Finding| finding.conversation.messages.len();
        let mut of_rule = self.confirmed.iter_mut().filter(|(other, _)| other.rule == finding.rule);
        match of_rule.find(|(_, other)| way.is_part_of(other) || other.is_part_of(&way)) {
            Some((same, same_way)) => {
                add_duplicate(same, &finding.similar);
                if way.is_part_of(same_way) && size(&finding) <= size(same) {
                    let Finding { id, trial, duplicates, similar, .. } = std::mem::take(same);
                    (*same, *same_way) =
                        (Finding { id, trial, duplicates, similar, ..finding }, way);
                }
            }
            None => {
                let is_free = |id: &String| self.confirmed.iter().all(|(other, _)| other.id != *id);
                let numbered = (2..).map(|number| format!("{}-{number}", finding.rule));
                let free = [finding.rule.clone()].into_iter().chain(numbered).find(is_free);
                finding.id = free.unwrap_or_default();
                self.confirmed.push((finding, way));
            }
        }
    }
}

impl Repeats {
    fn count_in(&self, finding: &mut Finding) {
        (finding.reproduced, finding.replays) = (self.broken.len() as u32, self.played);
    }
}

fn add_duplicate(finding: &mut Finding, played: &[Similar]) {
    finding.duplicates += 1;
    for other in played {
        if finding.similar.len() < MOST_SIMILAR && !finding.similar.contains(other) {
            finding.similar.push(other.clone());
        }
    }
}

fn case_for(finding: &Finding, origin: &Case) -> Case {
    let mut case = scripted(origin, &finding.conversation.messages, &finding.faults);
    case.rules.retain(|rule| rule.id == finding.rule);
    case
}

/// Plays the finding afresh until it has broken its rule twice, or `standard.of` times.
async fn repeat(
    lab: &Experiment,
    finding: &Finding,
    (origin, fault): (&Case, &Fault),
    standard: Standard,
) -> Result<Repeats, LabError> {
    let probe = Probe::fresh(case_for(finding, origin).into()).label("repeat");
    let mut repeats = Repeats { played: 0, broken: Vec::new() };
    while repeats.broken.len() < 2 && repeats.played < standard.of {
        let samples = repeats.played + 1..=repeats.played + 2;
        let records = lab.each(samples, |sample| lab.play(probe.clone().sample(sample))).await?;
        repeats
            .broken
            .extend(records.into_iter().filter(|record| fault.found_in(record).is_some()));
        repeats.played += 2;
    }
    Ok(repeats)
}

/// Takes out the faults and the messages that the break does not need. Gives what the check found
/// in the shorter conversation, if there is one.
async fn shorten(
    lab: &Experiment,
    finding: &mut Finding,
    (origin, fault): (&Case, &Fault),
    (mut repeats, needed): (Repeats, Standard),
) -> Result<Option<CheckResult>, LabError> {
    // A break that shows less often needs more replays of each cut.
    let usual = Standard::default();
    let of = (4 * repeats.played / repeats.broken.len() as u32).clamp(usual.of, needed.of);
    let standard = if repeats.played == 2 { usual } else { Standard { of, ..needed } };
    if !finding.faults.is_empty() {
        let unfaulted = Finding { faults: Vec::new(), ..finding.clone() };
        let without = repeat(lab, &unfaulted, (origin, fault), standard).await?;
        if without.broken.len() as u32 >= standard.need {
            (*finding, repeats) = (unfaulted, without);
            repeats.count_in(finding);
        }
    }
    let (case, record) = (case_for(finding, origin), &repeats.broken[0]);
    let mut faults = Fault::all_in(&case, record).into_iter();
    let Some(again) = faults.find(|again| again.check() == fault.check()) else { return Ok(None) };
    let failed_trial =
        FailedTrial::new(TrialId(finding.trial), &case, again, TrialRecord::clone(record));
    let shrunk = failed_trial.shrink(lab, standard, &[]).await?;
    let example = match shrunk.example.as_ref().filter(|_| shrunk.is_reproducible) {
        Some(example) => {
            (finding.reproduced, finding.replays) = (shrunk.reproduced, shrunk.replays);
            example
        }
        None => record,
    };
    let result = failed_trial.fault.found_in(example);
    finding.conversation = Conversation::of(example);
    result.inspect(|result| finding.message.clone_from(&result.message));
    Ok(result.cloned())
}
