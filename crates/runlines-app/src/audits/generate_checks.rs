use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::{Case, Suite};
use runlines_core::text::counted;
use runlines_engine::baseline::GoldenStore;
use runlines_lab::draft::{Candidate, Sources, Standing, find_knowledge_base, propose_checks};
use runlines_suite::edit::Editor;

use super::drafting::{consult, drafting_model, note_what_is_sent};
use crate::experiment::run_experiment;
use crate::lookup::{find_suite, suite_at};
use crate::{Event, Failure, Frontend};

pub struct GenerateChecksRequest {
    /// The suite. By default, runlines.yaml, or AgentCI's file
    pub config: Option<PathBuf>,
    /// Markdown and text files. By default, knowledge_base, kb, docs, data or knowledge
    pub kb: Option<PathBuf>,
    /// Where the golden answers are. By default, the suite's baseline_dir
    pub baseline_dir: Option<PathBuf>,
    /// The model that proposes checks. By default, the suite's grader
    pub model: Option<String>,
    /// Show the checks, and change nothing
    pub dry_run: bool,
    /// Add every check that its golden answer passes, without asking
    pub yes: bool,
}

/// Adds code checks from the facts in a knowledge base.
pub async fn generate_checks(
    request: GenerateChecksRequest,
    ui: &dyn Frontend,
) -> Result<(), Failure> {
    let file = find_suite(request.config.as_deref())?;
    let (suite, editor) = (suite_at(Some(&file), ui)?, Editor::open(&file)?);
    let env = runlines_suite::environment(&suite.dir)?;
    let knowledge = request.knowledge(&suite, &env)?;
    let golden_store = GoldenStore::open(
        request.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir),
        &suite.name,
    )?;
    let golden = |case| golden_store.find(case, None).map(|found| found.recording.answer.as_str());
    let cases = suite.cases.iter().map(AsRef::as_ref).filter(|case| takes_checks(case, &editor));
    let queries: Vec<_> = cases.map(|case| (case, golden(case))).collect();
    if queries.is_empty() {
        return Err(Failure::new(
            "no entry of `queries` in this file can take a check on its text",
        ));
    }
    let model = drafting_model(request.model.as_deref(), &suite, &env)?;
    note_what_is_sent(&[&knowledge], &model, ui);
    let (lab, adviser) = consult("generate-checks", model, &suite, env).await?;
    let candidates =
        run_experiment(&lab, propose_checks((&lab, &adviser), &knowledge, &queries), ui).await?;
    request.review(&candidates, &suite, (&file, editor), ui)
}

impl GenerateChecksRequest {
    fn knowledge(&self, suite: &Suite, env: &Env) -> Result<Sources, Failure> {
        let usual =
            || find_knowledge_base(Path::new(".")).or_else(|| find_knowledge_base(&suite.dir));
        let found = self.kb.clone().or_else(usual).map(|kb| Sources::knowledge(&kb, env));
        found.transpose()?.filter(|found| !found.files.is_empty()).ok_or_else(|| {
            Failure::new("found no knowledge base\nName a folder of .md or .txt files with --kb.")
        })
    }

    fn review(
        &self,
        candidates: &[Candidate],
        suite: &Suite,
        (file, mut editor): (&Path, Editor),
        ui: &dyn Frontend,
    ) -> Result<(), Failure> {
        let mut added = 0;
        for candidate in candidates {
            ui.on_event(Event::CheckProposed(candidate));
            let is_wanted = match candidate.standing {
                Standing::Rejected(_) => false,
                _ if self.dry_run => false,
                _ if self.yes => candidate.standing == Standing::Validated,
                _ => ui.ask("Add it?") == Some(true),
            };
            if let Some(case) =
                suite.cases.iter().find(|case| is_wanted && case.id == candidate.case)
            {
                candidate.write(case, &mut editor).map_or_else(|why| ui.warn(why), |()| added += 1);
            }
        }
        let validated = candidates.iter().filter(|one| one.standing == Standing::Validated).count();
        ui.note(format_args!(
            "{} proposed, {validated} validated.",
            counted(candidates.len(), "check")
        ));
        if added == 0 {
            let hint = if validated > 0 { " --yes adds those that are validated." } else { "" };
            ui.note(format_args!("Nothing was changed.{hint}"));
            return Ok(());
        }
        let backup = editor.save()?;
        ui.note(format_args!("Added {} to {}.", counted(added, "check"), file.display()));
        ui.note_backup(backup);
        Ok(())
    }
}

/// With `refutes_premise` no rule about text applies, and an entry with `vars` may be many cases.
fn takes_checks(case: &Case, editor: &Editor) -> bool {
    case.vars.is_empty()
        && !case.checks.correctness.as_ref().is_some_and(|rules| rules.refutes_premise)
        && editor.case_path(&case.id).is_some_and(|path| path.starts_with(&["queries".into()]))
}
