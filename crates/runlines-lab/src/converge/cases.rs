//! The case in which each conversation is played again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use runlines_core::suite::{AgentSpec, Brief, Case, CaseId, Persona, Rating, Suite};
use runlines_core::{Message, Template};
use runlines_suite::DEFAULTS_CASE;
use serde_json::json;

use super::WorkingSet;
use crate::LabError;
use crate::improve::Role;
use runlines_analysis::diagnose::Session;

static GOAL: Template = Template::new(include_str!("../../prompts/rerun_goal.jinja"));

/// Leaves `suite` with just the cases of `sessions`, made up from them if it has none of theirs,
/// and no longer than `max_rounds`. A session without a verdict or a case is left out.
pub fn round_slot(
    sessions: &[Session],
    suite: &mut Suite,
    max_rounds: Option<u32>,
) -> Result<WorkingSet<Session>, LabError> {
    let played: HashSet<_> = sessions.iter().filter_map(|session| session.case.as_ref()).collect();
    let places: Vec<Option<usize>> = if suite.cases.iter().any(|case| played.contains(&case.id)) {
        suite.cases.retain(|case| played.contains(&case.id));
        let places: HashMap<_, _> = suite.cases.iter().map(|case| &case.id).zip(0..).collect();
        sessions.iter().map(|session| places.get(session.case.as_ref()?).copied()).collect()
    } else {
        make_cases(sessions, suite)?
    };
    let is_longer = |case: &&mut Arc<Case>| {
        case.simulated && max_rounds.is_some_and(|most| case.max_replies > most)
    };
    for case in suite.cases.iter_mut().filter(is_longer) {
        Arc::make_mut(case).max_replies = max_rounds.unwrap_or(1);
    }
    let judged = places.into_iter().zip(sessions).filter(|(_, one)| one.satisfied.is_some());
    let working: WorkingSet<_> = judged.filter_map(|(at, one)| Some((at?, one.clone()))).collect();
    if working.talks.is_empty() {
        return Err(LabError::Invalid("no session has a question to ask again".into()));
    }
    Ok(working)
}

/// The persona asks its question again and rates the result. The suite's `defaults` apply too.
fn make_cases(sessions: &[Session], suite: &mut Suite) -> Result<Vec<Option<usize>>, LabError> {
    let stand_in = suite.grader.as_ref().or(Role::Target.agent(suite).ok());
    let stand_in = stand_in.map(|agent| AgentSpec::of(agent.model.clone()));
    suite.tester = Some(suite.tester.take().or(stand_in).ok_or_else(|| {
        LabError::Invalid(
            "a rerun needs a model to play the persona\nAdd `tester: {model: …}` to the suite."
                .into(),
        )
    })?);
    let own = std::mem::take(&mut suite.cases);
    let defaults = own.iter().find(|case| case.id.0 == DEFAULTS_CASE);
    let defaults = defaults.map(|case| Case::clone(case)).unwrap_or_default();
    let described = own.iter().filter_map(|case| Some(&case.brief.as_ref()?.persona));
    let described: HashMap<_, _> = described
        .flat_map(|persona| [&persona.name, &persona.id].map(|name| (name.to_lowercase(), persona)))
        .collect();
    let max_replies = sessions.iter().map(|session| session.rounds).fold(1, u32::max);
    let mut seen = HashMap::new();
    let mut add = |session: &Session| {
        let name = session.persona.clone();
        let persona = described.get(&name.to_lowercase()).map(|known| Persona::clone(known));
        let persona =
            persona.unwrap_or_else(|| Persona { id: name.clone(), name, ..Persona::default() });
        let goal =
            GOAL.render(json!({"question": session.question, "expected": session.expected_action}));
        let id = match *seen.entry(session.id.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => session.id.clone(),
            twin => format!("{}~{twin}", session.id),
        };
        suite.cases.push(Arc::new(Case {
            id: CaseId(id),
            script: vec![Message::user(session.question.clone())],
            simulated: true,
            brief: Some(Brief { persona, goal, ..Brief::default() }.into()),
            max_replies,
            difficulty: session.difficulty.clone(),
            satisfaction: Rating::Required,
            ..defaults.clone()
        }));
        suite.cases.len() - 1
    };
    Ok(sessions.iter().map(|one| (!one.question.trim().is_empty()).then(|| add(one))).collect())
}
