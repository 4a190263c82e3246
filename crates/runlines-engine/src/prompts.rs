use runlines_core::Template;
use runlines_core::suite::Case;

pub(crate) static TESTER: Template = Template::new(include_str!("../prompts/tester.jinja"));
pub(crate) static TESTER_START: Template =
    Template::new(include_str!("../prompts/tester_start.jinja"));
pub(crate) static TESTER_TURN: Template =
    Template::new(include_str!("../prompts/tester_turn.jinja"));
pub(crate) static TESTER_AGAIN: Template =
    Template::new(include_str!("../prompts/tester_again.jinja"));
pub(crate) static OBSERVER: Template = Template::new(include_str!("../prompts/observer.jinja"));
pub(crate) static OBSERVER_TURN: Template =
    Template::new(include_str!("../prompts/observer_turn.jinja"));
pub(crate) static GRADER: Template = Template::new(include_str!("../prompts/grader.jinja"));
pub(crate) static GRADER_TURN: Template =
    Template::new(include_str!("../prompts/grader_turn.jinja"));
pub(crate) static RUBRIC: Template = Template::new(include_str!("../prompts/rubric.jinja"));
pub(crate) static RUBRIC_TURN: Template =
    Template::new(include_str!("../prompts/rubric_turn.jinja"));
pub(crate) static SATISFACTION: Template =
    Template::new(include_str!("../prompts/satisfaction.jinja"));
pub(crate) static SATISFACTION_TURN: Template =
    Template::new(include_str!("../prompts/satisfaction_turn.jinja"));
pub(crate) static DIMENSIONS: Template = Template::new(include_str!("../prompts/dimensions.jinja"));
pub(crate) static DIMENSIONS_TURN: Template =
    Template::new(include_str!("../prompts/dimensions_turn.jinja"));
pub(crate) static POLICY: Template = Template::new(include_str!("../prompts/policy.jinja"));
pub(crate) static ASK_AGAIN: Template = Template::new(include_str!("../prompts/ask_again.jinja"));

static CONDUCT: Template = Template::new(include_str!("../prompts/conduct.jinja"));

/// How the case's user behaves: its persona's own instructions, then its ready-made behaviours.
pub(crate) fn conduct_of(case: &Case) -> String {
    match case.brief.as_ref().map(|brief| &brief.persona) {
        Some(persona) if !persona.behaviours.is_empty() => CONDUCT.render(persona).trim().into(),
        plain => plain.map(|persona| persona.instructions.trim().into()).unwrap_or_default(),
    }
}
