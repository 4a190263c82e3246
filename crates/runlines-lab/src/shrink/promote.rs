//! A shrunk conversation as a scripted case in the suite's file.

use std::path::{Path, PathBuf};

use runlines_analysis::exploration::Finding;
use runlines_core::Part;
use runlines_core::suite::{Case, CaseId, Suite};
use runlines_suite::edit::{Editor, Key};
use runlines_suite::{LoadOptions, check_keys, load_text_with};
use serde_json::{Value, json};

use super::entry::{NewCase, entry_of};
use super::narrow::narrowed;
use super::{FailedTrial, Shrunk};
use crate::LabError;
use crate::explore::case_of;

/// Additions to a suite's file that are not saved yet.
pub struct Promotion {
    file: PathBuf,
    editor: Editor,
}

pub struct Promoted {
    pub id: CaseId,
    /// What is added. `None` if the suite has this case already.
    pub entry: Option<Value>,
}

/// A list of the file that can take a case.
enum List {
    /// That of the persona with this id.
    OfPersona(String, Vec<Key>),
    Scenarios,
    /// For a file in which `scenarios` is shared through an anchor.
    OfNewPersona,
}

impl Promotion {
    pub fn open(file: &Path) -> Result<Self, LabError> {
        Ok(Self { file: file.to_owned(), editor: Editor::open_locked(file)? })
    }

    /// The case goes beside the one that it came from if that has a persona, or else under `scenarios`.
    pub fn add_shrunk(
        &mut self,
        failed_trial: &FailedTrial,
        shrunk: &Shrunk,
        name: Option<&str>,
    ) -> Result<Promoted, LabError> {
        refuse_unfit(failed_trial, shrunk)?;
        let id = CaseId(failed_trial.case.written_id().into());
        let case = &Case { id, variant: None, ..failed_trial.case.clone() };
        let mut path = self.editor.case_path(&case.id).filter(|path| path[0] == "personas".into());
        path.iter_mut().for_each(|path| drop(path.pop_if(|key| matches!(key, Key::Index(_)))));
        let brief = case.brief.as_deref().filter(|_| path.is_some());
        let new = NewCase {
            case,
            fault: Some(&failed_trial.fault),
            turns: &shrunk.turns,
            description: format!("Shrunk from a failure of {}.", case.id),
            usual_name: format!("{}-shrunk", brief.map_or(&case.id.0, |brief| &brief.scenario_id)),
        };
        let own =
            brief.zip(path).map(|(brief, path)| List::OfPersona(brief.persona.id.clone(), path));
        self.add(&new, name, own)
    }

    /// The suite's rules are the new case's checks.
    pub fn add_finding(
        &mut self,
        finding: &Finding,
        name: Option<&str>,
    ) -> Result<Promoted, LabError> {
        let case = case_of(finding, &self.suite()?);
        let Some(case) = case.filter(|case| case.rules.iter().any(|rule| rule.id == finding.rule))
        else {
            return Err(LabError::Invalid(format!(
                "the suite has no rule `{}`, so the case would not show the finding",
                finding.rule
            )));
        };
        let new = NewCase {
            case: &case,
            fault: None,
            turns: &finding.conversation.messages,
            description: format!("Found by explore. It broke the rule {}.", finding.rule),
            usual_name: format!("found-{}", finding.id),
        };
        self.add(&new, name, None)
    }

    /// Gives the name of the suite's backup.
    pub fn save(&mut self) -> Result<Option<PathBuf>, LabError> {
        Ok(self.editor.save()?)
    }

    fn suite(&self) -> Result<Suite, LabError> {
        let load = |defaults_as_case| {
            load_text_with(
                self.editor.text(),
                &self.file,
                &LoadOptions { defaults_as_case, ..LoadOptions::default() },
            )
        };
        // A suite that has only rules gives them to its `defaults`.
        Ok(load(false).or_else(|error| load(true).map_err(|_| error))?.suite)
    }

    /// To the first list that takes it with no other change, as one inside a YAML anchor does not.
    fn add(
        &mut self,
        new: &NewCase<'_>,
        name: Option<&str>,
        own: Option<List>,
    ) -> Result<Promoted, LabError> {
        let before = self.suite()?;
        let lists = Vec::from_iter(own.into_iter().chain([List::Scenarios, List::OfNewPersona]));
        let cases_named = |name: &str| {
            Vec::from_iter(lists.iter().filter_map(|list| find(&before, &list.id_of(name))))
        };
        let stem = &new.usual_name;
        let mut usual = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") });
        let is_fit = |name: &String| cases_named(name).iter().all(|other| new.is(other));
        let name = name.map(str::to_owned).or_else(|| usual.find(is_fit)).unwrap_or_default();
        match cases_named(&name).first() {
            Some(other) if new.is(other) => {
                return Ok(Promoted { id: other.id.clone(), entry: None });
            }
            Some(other) => {
                let message = format!("the suite already has another case `{}`", other.id);
                return Err(LabError::Invalid(message));
            }
            None => {}
        }

        let mut first_refusal = None;
        for list in &lists {
            let mut entry = entry_of(new, &name, !matches!(list, List::Scenarios));
            // They were written for other conversations, and could fail this one on a correct agent.
            if check_keys().any(|key| self.editor.get(&["defaults".into(), key.into()]).is_some()) {
                entry["default_checks"] = json!(false);
            }
            let appended = match list {
                List::OfPersona(_, path) => self.editor.append(path, entry.clone()),
                List::Scenarios => self.editor.append(&["scenarios".into()], entry.clone()),
                List::OfNewPersona => self
                    .editor
                    .append(&["personas".into()], json!({"id": name, "scenarios": [entry]})),
            };
            if let Err(refusal) = appended {
                first_refusal.get_or_insert(refusal);
                continue;
            }
            let (id, after) = (list.id_of(&name), self.suite()?);
            find(&after, &id).filter(|added| new.says_what(added)).ok_or_else(|| {
                LabError::Invalid("the suite would read these messages differently, as it does `{{ name }}` where there are `vars`\nAdd the case by hand, from the output of `--format json`.".into())
            })?;

            return Ok(Promoted { id, entry: Some(entry) });
        }
        Err(first_refusal
            .map_or(LabError::Invalid("the suite has no list of cases".into()), Into::into))
    }
}

impl List {
    fn id_of(&self, name: &str) -> CaseId {
        CaseId(match self {
            Self::OfPersona(persona, _) => format!("{persona}/{name}"),
            Self::Scenarios => name.into(),
            Self::OfNewPersona => format!("{name}/{name}"),
        })
    }
}

impl NewCase<'_> {
    fn says_what(&self, other: &Case) -> bool {
        other.script.iter().map(|line| line.text()).eq(self.turns.iter().map(String::as_str))
    }

    fn is(&self, other: &Case) -> bool {
        let checks_the_same = |fault| has_the_checks_of(&narrowed(other, fault), self.case);
        self.says_what(other)
            && other.faults == self.case.faults
            && self.fault.is_none_or(checks_the_same)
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
