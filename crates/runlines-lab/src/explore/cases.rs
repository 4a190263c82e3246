//! The cases that `explore` plays. Only the rules judge them, since a case's own expectations do
//! not survive an edit.

use std::sync::Arc;

use runlines_analysis::exploration::{Finding, Similar};
use runlines_core::Message;
use runlines_core::suite::{Case, CaseId, Commands, Suite, ToolFault};

/// `suite` with only what a search needs. If it keeps its tester, its last case has that role started.
pub fn suite_to_explore(mut suite: Suite, uses_tester: bool) -> Suite {
    suite.tester = suite.tester.filter(|tester| uses_tester && !tester.model.is_fake());
    let has_tester = suite.tester.is_some();
    let mut cases = Vec::from_iter(suite.cases.iter().map(|case| Case {
        script: case.script.clone(),
        simulated: case.simulated && has_tester,
        max_replies: case.max_replies,
        brief: Some(case.brief.clone().unwrap_or_default()),
        ..setting_of(case)
    }));
    let of_tester =
        |first: &Case| Case { simulated: true, id: CaseId::default(), ..setting_of(first) };
    cases.extend(cases.first().filter(|_| has_tester).map(of_tester));
    Suite { cases: cases.into_iter().map(Arc::new).collect(), observer: None, ..suite }
}

/// The finding as a scripted case of `suite`, which its rules judge.
pub fn case_of(finding: &Finding, suite: &Suite) -> Option<Case> {
    let case =
        scripted(origin(suite, &finding.case)?, &finding.conversation.messages, &finding.faults);
    Some(Case { id: CaseId(finding.id.clone()), ..case })
}

/// The same for the other conversations that broke its rule in the same way.
pub fn similar_cases(finding: &Finding, suite: &Suite) -> Vec<Case> {
    let case = |(other, number): (&Similar, u32)| {
        let case = scripted(origin(suite, &other.case)?, &other.messages, &other.faults);
        Some(Case { id: CaseId(format!("{} (similar {number})", finding.id)), ..case })
    };
    finding.similar.iter().zip(1..).filter_map(case).collect()
}

fn origin<'a>(suite: &'a Suite, id: &CaseId) -> Option<&'a Case> {
    suite.cases.iter().find(|case| case.id == *id).or(suite.cases.first()).map(|case| &**case)
}

pub(super) fn scripted(origin: &Case, messages: &[String], faults: &[ToolFault]) -> Case {
    Case {
        script: messages.iter().map(Message::user).collect(),
        max_replies: messages.len().max(1) as u32,
        faults: faults.to_vec(),
        ..setting_of(origin)
    }
}

/// What surrounds the conversation of `case`, and its rules.
fn setting_of(case: &Case) -> Case {
    Case {
        id: case.id.clone(),
        vars: case.vars.clone(),
        // As a promoted case is, it is a scenario and never a query.
        brief: Some(Box::default()),
        max_replies: 1,
        timeout_seconds: case.timeout_seconds,
        faults: case.faults.clone(),
        mock_tools: case.mock_tools.clone(),
        commands: Commands { verify: None, ..case.commands.clone() },
        rules: case.rules.clone(),
        ..Case::default()
    }
}
