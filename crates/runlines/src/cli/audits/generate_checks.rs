use std::path::{Path, PathBuf};

use runlines_core::env::Env;
use runlines_core::suite::{Case, Suite};
use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::baseline::GoldenStore;
use runlines_lab::draft::{Candidate, Sources, Standing, find_knowledge_base, propose_checks};
use runlines_report::Exit;
use runlines_suite::LoadOptions;
use runlines_suite::edit::Editor;

use super::drafting::{consult, drafting_model, print_what_is_sent};
use crate::cli::shared::{
    Done, Failure, conduct, confirm, find_suite, load_suite, print_backup, print_data, print_note,
    warn,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Markdown and text files [default: knowledge_base, kb, docs, data or knowledge]
    #[arg(long, value_name = "DIR")]
    kb: Option<PathBuf>,
    /// Where the golden answers are [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// The model that proposes checks [default: the suite's grader]
    #[arg(short, long)]
    model: Option<String>,
    /// Show the checks, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Add every check that its golden answer passes, without asking
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let file = find_suite(self.config.as_deref())?;
        let (suite, editor) =
            (load_suite(Some(&file), &LoadOptions::default())?, Editor::open(&file)?);
        let env = runlines_suite::environment(&suite.dir)?;
        let knowledge = self.knowledge(&suite, &env)?;
        let golden_store = GoldenStore::open(
            self.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir),
            &suite.name,
        )?;
        let golden =
            |case| golden_store.find(case, None).map(|found| found.recording.answer.as_str());
        let cases =
            suite.cases.iter().map(AsRef::as_ref).filter(|case| takes_checks(case, &editor));
        let queries: Vec<_> = cases.map(|case| (case, golden(case))).collect();
        if queries.is_empty() {
            return Err(Failure::new(
                "no entry of `queries` in this file can take a check on its text",
            ));
        }
        let model = drafting_model(self.model.as_deref(), &suite, &env)?;
        print_what_is_sent(&[&knowledge], &model);
        let (lab, adviser) = consult("generate-checks", model, &suite, env).await?;
        let candidates =
            conduct(&lab, propose_checks((&lab, &adviser), &knowledge, &queries)).await?;
        self.review(&candidates, &suite, (&file, editor))?;
        Ok(Exit::Passed)
    }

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
    ) -> Result<(), Failure> {
        let mut added = 0;
        for candidate in candidates {
            describe(candidate);
            let is_wanted = match candidate.standing {
                Standing::Rejected(_) => false,
                _ if self.dry_run => false,
                _ if self.yes => candidate.standing == Standing::Validated,
                _ => confirm("Add it?") == Some(true),
            };
            if let Some(case) =
                suite.cases.iter().find(|case| is_wanted && case.id == candidate.case)
            {
                candidate.write(case, &mut editor).map_or_else(warn, |()| added += 1);
            }
        }
        let validated = candidates.iter().filter(|one| one.standing == Standing::Validated).count();
        print_note(format_args!(
            "{} proposed, {validated} validated.",
            counted(candidates.len(), "check")
        ));
        if added == 0 {
            let hint = if validated > 0 { " --yes adds those that are validated." } else { "" };
            print_note(format_args!("Nothing was changed.{hint}"));
            return Ok(());
        }
        let backup = editor.save()?;
        print_note(format_args!("Added {} to {}.", counted(added, "check"), file.display()));
        print_backup(backup);
        Ok(())
    }
}

/// With `refutes_premise` no rule about text applies, and an entry with `vars` may be many cases.
fn takes_checks(case: &Case, editor: &Editor) -> bool {
    case.vars.is_empty()
        && !case.checks.correctness.as_ref().is_some_and(|rules| rules.refutes_premise)
        && editor.case_path(&case.id).is_some_and(|path| path.starts_with(&["queries".into()]))
}

fn describe(Candidate { case, check, values, fact, standing, .. }: &Candidate) {
    let (label, note) = match standing {
        Standing::Validated => ("validated", fact.as_str()),
        Standing::Unvalidated => ("unvalidated", "there is no golden answer to try it on"),
        Standing::Rejected(why) => ("rejected", why.as_str()),
    };
    let (check, note) = (check.key(), excerpt(note, 200));
    print_data(printable(&format!("{label:<11} {case}: {check} {values:?}\n{:11} {note}", "")));
}
