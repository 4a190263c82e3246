//! A shrunk conversation as a scripted case in the suite's file.

use std::path::{Path, PathBuf};

use runlines_core::Part;
use runlines_core::suite::{Case, CaseId, Expectation, Rating, Suite};
use runlines_suite::edit::{Editor, Key};
use runlines_suite::load_text;
use serde_json::{Value, json};

use super::narrow::narrowed;
use super::{FailedTrial, Shrunk};
use crate::LabError;

/// An edit that is not saved yet.
pub struct Promotion {
    pub id: CaseId,
    /// What is added. `None` if the suite has this case already.
    pub entry: Option<Value>,
    /// Whether `defaults` give it checks beside the one that failed.
    pub inherits_checks: bool,
    editor: Editor,
}

impl Promotion {
    /// The case goes beside the one that it came from if that has a persona, or else under `scenarios`.
    pub fn of(
        failed_trial: &FailedTrial,
        shrunk: &Shrunk,
        file: &Path,
        name: Option<&str>,
    ) -> Result<Self, LabError> {
        refuse_unfit(failed_trial, shrunk)?;
        let (case, mut editor) = (&failed_trial.case, Editor::open_locked(file)?);
        let before = load_text(editor.text(), file)?.suite;
        let mut path = editor.case_path(&case.id).filter(|path| path[0] == "personas".into());
        path.iter_mut().for_each(|path| drop(path.pop_if(|key| matches!(key, Key::Index(_)))));
        let brief = case.brief.as_deref().filter(|_| path.is_some());
        let id_of =
            |name: &str| CaseId(brief.map_or(name.into(), |b| format!("{}/{name}", b.persona.id)));
        let says_the_same = |other: &Case| {
            other.script.iter().map(|line| line.text()).eq(shrunk.turns.iter().map(String::as_str))
        };

        let is_the_same = |other: &Case| {
            let other = narrowed(other, &failed_trial.fault);
            says_the_same(&other) && has_the_checks_of(&other, case)
        };

        let stem = format!("{}-shrunk", brief.map_or(&case.id.0, |brief| &brief.scenario_id));
        let usual = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") });
        let mut usual = usual.filter(|name| find(&before, &id_of(name)).is_none_or(is_the_same));
        let name = name.map(str::to_owned).or_else(|| usual.next()).unwrap_or_default();
        let id = id_of(&name);
        match find(&before, &id) {
            Some(other) if is_the_same(other) => {
                return Ok(Self { id, entry: None, inherits_checks: false, editor });
            }
            Some(_) => {
                return Err(LabError::Invalid(format!(
                    "the suite already has another case `{id}`"
                )));
            }
            None => {}
        }

        let entry = entry_of(case, shrunk, &name, path.is_some());
        editor.append(&path.unwrap_or_else(|| vec!["scenarios".into()]), entry.clone())?;
        let after = load_text(editor.text(), file)?.suite;
        let added = find(&after, &id).filter(|added| says_the_same(added)).ok_or_else(|| {
            LabError::Invalid("the suite would read these messages differently, as it does `{{ name }}` where there are `vars`\nAdd the case by hand, from `runlines shrink --format json`.".into())
        })?;
        let inherits_checks = !has_the_checks_of(added, case);
        Ok(Self { id, entry: Some(entry), inherits_checks, editor })
    }

    /// Gives the name of the suite's backup.
    pub fn save(&mut self) -> Result<Option<PathBuf>, LabError> {
        Ok(self.editor.save()?)
    }
}

fn find<'a>(suite: &'a Suite, id: &CaseId) -> Option<&'a Case> {
    suite.cases.iter().find(|case| case.id == *id).map(AsRef::as_ref)
}

fn has_the_checks_of(a: &Case, b: &Case) -> bool {
    (&a.checks, &a.per_turn, &a.criteria, &a.commands.verify, &a.check)
        == (&b.checks, &b.per_turn, &b.criteria, &b.commands.verify, &b.check)
}

fn refuse_unfit(failed_trial: &FailedTrial, shrunk: &Shrunk) -> Result<(), LabError> {
    let kept = shrunk
        .from_turns
        .iter()
        .filter_map(|turn| failed_trial.record.exchanges.get(turn.checked_sub(1)?));
    let mut parts = kept.flat_map(|exchange| &exchange.user.parts);
    let why = if !shrunk.is_reproducible {
        "no replay showed this failure often enough, so the case would prove nothing\nShrink it again with more --replays."
    } else if parts.any(|part| matches!(part, Part::Image(_) | Part::Audio(_))) {
        "a message has an attachment, and a run does not keep its file's name\nAdd the case by hand, from `runlines shrink --format json`."
    } else {
        return Ok(());
    };
    Err(LabError::Invalid(why.into()))
}

fn entry_of(case: &Case, shrunk: &Shrunk, name: &str, is_under_persona: bool) -> Value {
    let criteria = |expect| -> Vec<_> {
        case.criteria.iter().filter(|one| one.expect == expect).map(|one| &one.text).collect()
    };
    // Only a tester that rates the talk still reads the brief.
    let brief = case.brief.as_deref().filter(|_| case.satisfaction != Rating::Off);
    let mut entry = json!({
        if is_under_persona { "id" } else { "name" }: name,
        "description": format!("Shrunk from a failure of {}.", case.id),
        "tags": case.tags,
        "difficulty": case.difficulty,
        "persona": brief.filter(|_| !is_under_persona).map(|brief| &brief.persona.description),
        "goal": brief.map(|brief| &brief.goal),
        "turns": shrunk.turns,
        "stop_when": {"tool_called": case.stop_on_tool},
        "timeout": case.timeout_seconds,
        "setup": case.commands.setup,
        "verify": case.commands.verify,
        "check": case.check,
        "teardown": case.commands.teardown,
        "grades": {"pass": criteria(Expectation::MustBeTrue), "fail": criteria(Expectation::MustBeFalse)},
        "satisfaction": Some(case.satisfaction).filter(|rating| *rating != Rating::Off),
    });
    drop_blanks(&mut entry);
    // In these an empty list or text has a meaning.
    let mut exact = json!(case.checks);
    for (key, value) in [("per_turn", json!(case.per_turn)), ("vars", json!(case.vars))] {
        exact[key] = value;
    }
    for (key, value) in
        exact.as_object().into_iter().flatten().filter(|(_, value)| **value != json!({}))
    {
        entry[key] = value.clone();
    }
    entry
}

fn drop_blanks(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.values_mut().for_each(drop_blanks);
        fields.retain(|_, field| ![Value::Null, json!(""), json!([]), json!({})].contains(field));
    }
}
