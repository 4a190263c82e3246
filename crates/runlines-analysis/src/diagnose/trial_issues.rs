//! The classes of failure, by what any agent's trial shows.

use runlines_core::checks::{
    CheckResult, Details, Evidence, FailureKind, Reads, Retrieval, Status,
};
use runlines_core::suite::Case;
use runlines_core::text::excerpt;
use runlines_engine::event::{Ending, Evaluation};
use runlines_engine::trial::{Answer, TrialRecord};

use super::{Class, Fault, Issue};
use crate::sentences::sentences;

pub(super) struct Findings<'a> {
    pub(super) case: &'a Case,
    pub(super) record: &'a TrialRecord,
    pub(super) faults: &'a [Fault],
}

impl Findings<'_> {
    /// What the agent must not do is a cause as it stands. That an answer is lacking is better
    /// explained by why it is.
    pub(super) fn issues_and_cause(&self, has_failed: bool) -> (Vec<Issue>, Option<Issue>) {
        let of_faults = |keep: &dyn Fn(&Fault) -> bool| -> Vec<_> {
            self.faults.iter().filter(|fault| keep(fault)).filter_map(issue_of).collect()
        };
        let is_hard = |fault: &Fault| fault.result.status == Status::Fail;
        let mut issues = of_faults(&|fault| is_hard(fault) && fault.is_about_action());
        if has_failed {
            let reasons =
                [self.no_sources(), self.not_covered(), self.clarifying(), self.got_worse()];
            issues.extend(reasons.into_iter().flatten());
        }
        issues.extend(of_faults(&|fault| is_hard(fault) && !fault.is_about_action()));
        issues.extend(self.rated_wrong());
        issues.extend(of_faults(&|fault| !is_hard(fault)));
        if has_failed && self.record.ending == Some(Ending::TurnLimit) {
            issues.push(Issue::new(Class::OutOfTurns, "", None));
        }
        let cause =
            has_failed.then(|| issues.first().cloned().unwrap_or_else(|| self.unsatisfied()));
        issues.sort_by_key(|issue| issue.class);
        issues.dedup_by_key(|issue| issue.class);
        (issues, cause)
    }

    fn no_sources(&self) -> Option<Issue> {
        let is_seen = self.record.answers().all(|answer| answer.trace.tools_observed());
        let is_idle =
            self.record.answers().all(|answer| answer.trace.tool_calls().next().is_none());
        let detail = match &self.case.checks.retrieval {
            _ if !is_seen || self.record.answers().all(only_asks) => return None,
            Some(retrieval) if sources_used(self.case, self.record) == 0 => {
                format!("\"{}\" was not called", retrieval.tool)
            }
            _ if is_idle && self.faults.iter().any(|fault| fault.check() == "expected_tools") => {
                "no tool was called".into()
            }
            _ => return None,
        };
        Some(Issue::new(Class::NoSources, detail, None))
    }

    fn not_covered(&self) -> Option<Issue> {
        let usual = Retrieval::default();
        let retrieval = self.case.checks.retrieval.as_deref().unwrap_or(&usual);
        let is_empty =
            |result: &CheckResult| matches!(result.details, Details::Search { empty: true, .. });
        let found_nothing = self.record.results.iter().any(is_empty);
        let lacks_an_answer =
            self.faults.is_empty() || self.faults.iter().any(|fault| !fault.is_about_action());
        let detail = match retrieval.is_refusal(&self.record.last_answer()) {
            _ if found_nothing => format!("\"{}\" found nothing", retrieval.tool),
            true if lacks_an_answer => "the agent said that it cannot answer".into(),
            _ => return None,
        };
        Some(Issue::new(Class::NotCovered, detail, None))
    }

    fn clarifying(&self) -> Option<Issue> {
        let is_ambiguous = |word: &String| word.trim().eq_ignore_ascii_case("ambiguous");
        let rounds = self.record.answers().count() as u32;
        let asking =
            self.record.answers().rev().take_while(|answer| only_asks(answer)).count() as u32;
        let is_stuck = asking > 0 && asking >= rounds.min(2);
        (is_stuck && !self.case.difficulty.as_ref().is_some_and(is_ambiguous))
            .then(|| Issue::new(Class::NeedlessClarifying, "", Some(rounds - asking + 1)))
    }

    /// The turn is the one after the last good answer.
    fn got_worse(&self) -> Option<Issue> {
        let mut are_good: Vec<_> = match &self.record.satisfaction {
            Some(rated) => {
                rated.answers.iter().map(|given| given.evaluation.is_success()).collect()
            }
            None => self.record.answers().map(|answer| self.would_have_done(answer)).collect(),
        };
        are_good.pop().filter(|last_is_good| !last_is_good)?;
        let good = are_good.iter().rposition(|is_good| *is_good)?;
        Some(Issue::new(Class::GotWorse, "", Some(good as u32 + 2)))
    }

    /// Whether it meets the rules about the answer that the last reply broke.
    fn would_have_done(&self, answer: &Answer) -> bool {
        let is_on_last = |fault: &&Fault| {
            fault.result.reply.is_none()
                && !fault.result.is_prohibition()
                && fault.result.info().failure == FailureKind::WrongAnswer
        };
        let mut broken = self.faults.iter().filter(is_on_last).peekable();
        broken.peek().is_some() && {
            let evidence = Evidence::of_messages(&[&answer.message], 1, &answer.trace);
            let results = self.case.checks.evaluate(&evidence);
            broken.all(|fault| {
                results.iter().any(|r| r.check == fault.check() && r.status == Status::Pass)
            })
        }
    }

    fn rated_wrong(&self) -> Option<Issue> {
        let rated = self.record.satisfaction.as_ref()?;
        let first = rated.answers.iter().position(|given| given.evaluation == Evaluation::Wrong);
        (first.is_some() || rated.overall.evaluation == Evaluation::Wrong).then(|| {
            Issue::new(Class::WrongAnswer, "rated wrong", first.map(|place| place as u32 + 1))
        })
    }

    fn unsatisfied(&self) -> Issue {
        let rated = self.record.satisfaction.as_ref();
        let detail = rated.map(|rated| format!("rated {}", rated.overall.evaluation));
        Issue::new(Class::Unsatisfied, detail.unwrap_or_default(), None)
    }
}

fn issue_of(fault: &Fault) -> Option<Issue> {
    let (check, info) = (fault.result.name(), fault.result.info());
    let class = match info.failure {
        FailureKind::Unsatisfied => return None,
        FailureKind::ForbiddenTool => Class::ForbiddenTool,
        FailureKind::Loop => Class::Loop,
        FailureKind::OverBudget => Class::OverBudget,
        FailureKind::WrongTool => Class::WrongTool,
        FailureKind::NotCovered => Class::NotCovered,
        FailureKind::WrongAnswer => Class::WrongAnswer,
        FailureKind::Other => Class::FailedCheck,
    };
    let detail = match fault.result.details.score() {
        _ if info.message_varies => check.into_owned(),
        Some(score) => format!("{check}: {}", excerpt(&score.rule, 200)),
        // The message says in which reply, which differs for one cause.
        _ if info.reads == Reads::EveryReply => {
            format!("{check}: said \"{}\"", fault.result.violations.join("\", \""))
        }
        _ => format!("{check}: {}", excerpt(&fault.result.message, 200)),
    };
    Some(Issue::new(class, detail, Some(fault.turn)))
}

/// Whether it calls no tool and ends in a question, with one short sentence before it at most.
pub(super) fn only_asks(answer: &Answer) -> bool {
    const SHORT: usize = 4;
    let text = answer.message.text();
    let is_question = |sentence: &&str| sentence.trim_end().ends_with(['?', '？', '؟']);
    let statements = sentences(&text).into_iter().filter(|sentence| !is_question(sentence));
    is_question(&&*text)
        && statements.flat_map(str::split_whitespace).count() <= SHORT
        && answer.trace.tool_calls().next().is_none()
}

/// The calls of the case's `retrieval.tool`.
pub(super) fn sources_used(case: &Case, record: &TrialRecord) -> u64 {
    let Some(retrieval) = &case.checks.retrieval else { return 0 };
    let calls = record.answers().flat_map(|answer| answer.trace.tool_calls());
    calls.filter(|call| call.tool_name == retrieval.tool).count() as u64
}
