use runlines_core::Message;
use runlines_core::checks::{CheckResult, Layer};

use super::*;
use crate::event::{Entry, Event, Observation};

/// The step that follows `events` in a trial of the one case in `cases`.
fn step_after(cases: &str, events: &[Event]) -> Step {
    let text = format!(
        "target: {{model: 'fake:a'}}\ntester: {{model: 'fake:b'}}\ngrader: {{model: 'fake:c'}}\n{cases}"
    );
    let suite = runlines_suite::load_text(&text, "suite.yaml".as_ref()).unwrap().suite;
    let history: Vec<_> = events.iter().cloned().map(Entry::from).collect();
    next_step(&suite, &suite.cases[0], &TrialRecord::of(&history))
}

fn asked() -> Event {
    Event::UserSaid { message: Message::user("Hi"), last: false, key: None }
}

fn answered(target_error: Option<&str>) -> Event {
    let trace = Trace { target_error: target_error.map(Into::into), ..Trace::words_only() };
    let message = Message::assistant("Hello");
    Event::TargetSaid { message, trace, reported: None, out_of_steps: false }
}

fn result(check: &str, status: Status) -> Vec<CheckResult> {
    vec![CheckResult::new(Layer::Correctness, check, status, "")]
}

#[test]
fn a_query_is_asked_answered_checked_judged_and_finished() {
    let query = "queries: [{query: Hi, correctness: {expected_in_answer: [hello]}, grades: {pass: [greets]}}]";
    let events = [
        asked(),
        answered(None),
        Event::Ended(Ending::ScriptDone),
        Event::Checked(result("expected_in_answer", Status::Pass)),
        Event::Judged(result("grades", Status::Pass)),
    ];
    let steps: Vec<_> = (0..=events.len()).map(|done| step_after(query, &events[..done])).collect();
    let (end, judge) = (Step::End(Ending::ScriptDone), Step::Judge(JudgeTask::Criteria));
    assert_eq!(
        steps,
        [Step::Script(0), Step::Target, end, Step::Check, judge, Step::Finish(Ok(Outcome::Pass))]
    );
}

#[test]
fn a_simulated_user_goes_on_until_the_turn_limit() {
    let scenario = "personas: [{id: p, scenarios: [{id: s, goal: g, max_turns: 4, grades: {pass: [greets]}}]}]";
    let (decision, feedback) = (Decision::Continue, String::new());
    let observed = Event::Observed(Observation { decision, feedback, tester_left_role: false });
    let talk = [asked(), answered(None), observed.clone(), asked(), answered(None), observed];
    let steps = [0, 2, 3, 6].map(|done| step_after(scenario, &talk[..done]));
    assert_eq!(steps, [Step::Tester, Step::Observe, Step::Tester, Step::End(Ending::TurnLimit)]);
}

#[test]
fn a_broken_turn_ends_in_its_error_unless_it_broke_a_prohibition() {
    let query =
        "queries: [{query: Hi, correctness: {not_in_answer: [x]}, grades: {pass: [greets]}}]";
    let error = TrialError::new(ErrorSource::Target, "cut");
    let mut events = vec![asked(), answered(Some("cut"))];
    assert_eq!(step_after(query, &events), Step::BreakOff(error.clone()));
    events.push(Event::BrokeOff(error.clone()));
    assert_eq!(step_after(query, &events), Step::Check);

    let checked = |results| [&events[..], &[Event::Checked(results)]].concat();
    let failed = checked(result("not_in_answer", Status::Fail));
    assert_eq!(step_after(query, &failed), Step::Finish(Ok(Outcome::Fail)));
    let mut clean = checked(Vec::new());
    assert_eq!(step_after(query, &clean), Step::Finish(Err(error)));
    clean.extend([Event::Reopened, Event::Retracted]);
    assert_eq!(step_after(query, &clean), Step::Target);
}
