//! Conversations: under `personas`, or at the top level.

use runlines_core::checks::Checks;
use runlines_core::suite::{Brief, Case, CaseId, Persona, bounded};
use runlines_core::{Message, Part, Role};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::ScenarioSections;
use super::queries::{only_case_keys, with_shared_keys};
use super::{check_blocks, personas, vars};
use crate::error::Result;
use crate::files::attachment;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

const USUAL_MAX_TURNS: u32 = 8;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ScenarioKeys {
    /// The scenario's name in reports.
    id: Option<String>,
    /// Another name for `id`.
    name: Option<String>,
    /// Who the user is, in a scenario that is not under `personas`.
    persona: Option<String>,
    /// What the user wants. The target is never told.
    goal: Option<String>,
    /// The user's first message. Without it the tester writes one.
    opening_message: Option<String>,
    /// Messages under `personas`, exchanges elsewhere. 8 by default, or the whole of `turns`.
    #[serde(deserialize_with = "bounded::count")]
    max_turns: Option<u32>,
    /// When the observer ends the conversation.
    logical_completion: Completion,
    /// When code ends the conversation.
    stop_when: StopWhen,
    /// With `false`, it inherits none of the checks and grades of `defaults`. Rules still apply.
    default_checks: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Completion {
    /// Any one of these ends it.
    halt_when: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct StopWhen {
    /// It ends after the reply in which this tool is called.
    tool_called: Option<String>,
}

/// A user's message, or just its text.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ScriptedTurn {
    /// What the user says.
    text: String,
    /// Image or audio files to send with it.
    attach: Vec<String>,
}

/// Read before the scenario has its `vars`, and so apart from its other keys.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DefaultChecks {
    default_checks: Option<bool>,
}

/// The keys of a case that can fail it.
pub fn check_keys() -> impl Iterator<Item = &'static str> {
    keys_of::<Checks>().iter().copied().chain(["grades", "verify", "check", "satisfaction"])
}

pub(super) fn read_all(loader: &mut Loader<'_>, root: &Node, defaults: &Node) -> Result<()> {
    personas::check_all(root)?;
    for persona in root.items_of("personas") {
        for scenario in persona.items_of("scenarios") {
            if scenario.has("personas") {
                let problem =
                    scenario.at_key("personas").problem("this scenario is already under a persona");
                return Err(problem.hint("to share it, move it to `scenarios` at the top level"));
            }
            read(loader, scenario, Some(persona), defaults)?;
        }
    }
    for scenario in root.items_of("scenarios") {
        match &personas::players_of(scenario, root)?[..] {
            [] => read(loader, scenario, None, defaults)?,
            players => {
                players.iter().try_for_each(|one| read(loader, scenario, Some(one), defaults))?
            }
        }
    }
    Ok(())
}

fn read(
    loader: &mut Loader<'_>,
    written: &Node,
    persona: Option<&Node>,
    defaults: &Node,
) -> Result<()> {
    let (own, mut defaults) = (flattened(written)?, defaults.clone());
    if own.part::<DefaultChecks>()?.default_checks == Some(false) {
        check_keys().for_each(|key| drop(defaults.remove(key)));
    }
    let mut node = own.over(&defaults);
    let persona = persona.map(|persona| personas::filled_persona(persona, &node)).transpose()?;
    let (persona, of_persona) = persona.unzip();
    let vars = vars::fill(&mut node)?;
    let knows = personas::facts_of(&node, of_persona.as_ref());
    let keys: ScenarioKeys = node.part()?;
    let script = script(loader, &node, keys.opening_message.as_deref())?;
    let is_scripted = !node.items_of("turns").is_empty();
    let limit = keys.max_turns.or((!is_scripted).then_some(USUAL_MAX_TURNS));
    let counts_messages = persona.is_some() && !written.has("personas");
    let limit = limit.map(|turns| if counts_messages { turns.div_ceil(2) } else { turns });
    let lines = script.len() as u32;
    // After a script, only a persona with a goal has more to say.
    let may_go_on = !is_scripted || (persona.is_some() && keys.goal.is_some());
    let max_replies = limit.map_or(lines, |limit| if may_go_on { limit } else { limit.min(lines) });
    if max_replies < lines {
        loader.warn(
            node.at_key("max_turns")
                .problem("`max_turns` ends the conversation before its last scripted turn"),
        );
    }
    if !is_scripted && keys.persona.is_none() {
        node.required("goal")
            .map_err(|p| p.hint("give the tester a `goal`, or script the user's `turns`"))?;
    }
    let per_turn =
        node.get("per_turn").map(|blocks| check_blocks::read(loader, blocks)).transpose()?;
    let stop_on_tool = keys.stop_when.tool_called.clone();
    let (id, brief) = brief(keys, persona, &node)?;
    let case = Case {
        id,
        script,
        simulated: max_replies > lines,
        brief: Some(Box::new(Brief { knows, ..brief })),
        max_replies,
        stop_on_tool,
        per_turn: per_turn.unwrap_or_default(),
        ..Case::default()
    };
    let case = with_shared_keys(loader, &node, vars, case)?;
    loader.cases.add(case, written.at)
}

/// `outcome` holds the same blocks as the scenario itself, and wins over them.
fn flattened(written: &Node) -> Result<Node> {
    only_case_keys(written, &[keys_of::<ScenarioKeys>(), keys_of::<ScenarioSections>()])?;
    for blocks in ["per_turn", "outcome"].iter().filter_map(|key| written.get(key)) {
        blocks.only(&[keys_of::<Checks>()])?;
    }
    let mut node = written.clone();
    let outcome = node.remove("outcome");
    Ok(outcome.map_or(node.clone(), |outcome| Node { at: written.at, ..outcome.over(&node) }))
}

fn brief(keys: ScenarioKeys, persona: Option<Persona>, node: &Node) -> Result<(CaseId, Brief)> {
    let scenario_id = keys.id.or(keys.name).unwrap_or_default();
    let (id, persona) = match (persona, keys.persona) {
        (Some(_), Some(_)) => {
            return Err(node.at_key("persona").problem("this scenario is already under a persona"));
        }
        (Some(_), None) if scenario_id.trim().is_empty() => {
            return Err(node.at.problem("`id` is missing"));
        }
        (Some(persona), None) => (format!("{}/{scenario_id}", persona.id), persona),
        (None, described) => (
            scenario_id.clone(),
            Persona { description: described.unwrap_or_default(), ..Persona::default() },
        ),
    };
    let (goal, halt_when) = (keys.goal.unwrap_or_default(), keys.logical_completion.halt_when);
    Ok((CaseId(id), Brief { persona, scenario_id, goal, halt_when, knows: None }))
}

fn script(loader: &Loader<'_>, node: &Node, opener: Option<&str>) -> Result<Vec<Message>> {
    let opener = opener.filter(|text| !text.trim().is_empty()).map(|text| Ok(Message::user(text)));
    let turns = node.items_of("turns").iter().map(|written| {
        let ScriptedTurn { text, attach } = written.read()?;
        let text = Some(text).filter(|text| !text.trim().is_empty());
        if text.is_none() && attach.is_empty() {
            return Err(written.at.problem("this turn is blank"));
        }
        let parts = text.map(Part::Text).into_iter().chain(attachments(loader, written)?);
        Ok(Message::new(Role::User, parts.collect()))
    });
    opener.into_iter().chain(turns).collect()
}

pub(super) fn attachments(loader: &Loader<'_>, node: &Node) -> Result<Vec<Part>> {
    let attach = |file: &Node| {
        let path = loader.path(file.read::<String>()?);
        let part = attachment(&path).map_err(|error| file.at.problem(error.to_string()))?;
        if let Part::Image(media) | Part::Audio(media) = &part {
            loader.embed(media.base64.len() / 4 * 3, file.at)?;
        }
        Ok(part)
    };
    node.items_of("attach").iter().map(attach).collect()
}
