use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::suite::{RunSettings, Suite};
use runlines_core::text::counted;
use runlines_engine::Cast;
use runlines_engine::run::{Header, Origin, Plan, Run, imported_history};
use runlines_import::{Conversation, ImportError, MAX_FILE_BYTES};
use runlines_report::words::{headline, near};
use runlines_report::{Exit, Report};

use super::draft::draft;
use super::privacy::{Privacy, PrivacyFlags};
use super::tasks::{Task, tasks_of};
use crate::cli::shared::{Done, Failure, play, say, tell, warn};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// JSON or JSON Lines files. The format is told from the content
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where the run's folder is made
    #[arg(long, value_name = "DIR", default_value = "runs")]
    output_dir: PathBuf,
    /// Also draft a suite from the conversations, in this new file
    #[arg(long, value_name = "FILE")]
    to_suite: Option<PathBuf>,
    /// Only the conversations with these `trial` numbers, as tau-bench records them
    #[arg(long = "trial", value_name = "N", value_delimiter = ',')]
    trials: Vec<u64>,
    #[command(flatten)]
    privacy: PrivacyFlags,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (mut conversations, mut privacy) =
            (self.conversations()?, Privacy::new(&self.privacy)?);
        conversations.iter_mut().try_for_each(|talk| privacy.apply(talk))?;
        let tasks = tasks_of(conversations);
        let suite = self.suite(&tasks)?;
        if let Some(file) = &self.to_suite {
            write_draft(file, &suite.name, &tasks)?;
        }
        let all = || tasks.iter().flat_map(|task| &task.conversations);
        let (total, broken) = (all().count(), all().filter(|talk| talk.error.is_some()).count());
        let judged = all().filter(|talk| talk.error.is_none() && talk.verdict.is_some()).count();
        let report = self.store(suite, tasks).await?;
        runlines_report::html::Front::keep_for(&report);

        let cases = counted(report.totals.cases.len(), "case");
        tell(format_args!("Imported {} of {cases}.", counted(total, "conversation")));
        privacy.tell_replaced();
        if judged > 0 {
            headline(&report).iter().for_each(tell);
        }
        let dir = near(&report.run.dir).display();
        if broken > 0 {
            warn(format_args!("{broken} cannot be judged; `runlines report {dir}` says why"));
        }
        if let unjudged @ 1.. = total - judged - broken {
            tell(format_args!(
                "{unjudged} came without a verdict. To judge by your checks: runlines regrade {dir} --config FILE"
            ));
        }
        say(report.run.dir.display());
        Ok(Exit::Holds)
    }

    fn conversations(&self) -> Result<Vec<Conversation>, Failure> {
        let mut conversations = Vec::new();
        for file in &self.files {
            conversations.extend(read(file)?);
        }
        let has_trial = |trial: u64| conversations.iter().any(|talk| talk.trial == Some(trial));
        if let Some(absent) = self.trials.iter().find(|trial| !has_trial(**trial)) {
            return Err(Failure::new(format!("no conversation has the `trial` {absent}")));
        }
        if !self.trials.is_empty() {
            conversations.retain(|talk| talk.trial.is_some_and(|n| self.trials.contains(&n)));
        }
        Ok(conversations)
    }

    fn suite(&self, tasks: &[Task]) -> Result<Suite, Failure> {
        let (dir, output_dir) = (std::env::current_dir()?, std::path::absolute(&self.output_dir)?);
        Ok(Suite {
            name: self.files[0].file_stem().unwrap_or_default().to_string_lossy().into(),
            baseline_dir: dir.join("golden"),
            improve_dir: dir.join("improvements"),
            dir,
            run: RunSettings { output_dir, ..RunSettings::default() },
            cases: tasks.iter().map(|task| task.case().into()).collect(),
            ..Suite::default()
        })
    }

    async fn store(&self, suite: Suite, tasks: Vec<Task>) -> Result<Report, Failure> {
        let env = runlines_suite::environment(&suite.dir)?;
        let cast = Arc::new(Cast::new(suite.into(), env, None).await?);
        let plan = Plan::ByCase(tasks.iter().map(|task| task.conversations.len() as u32).collect());
        let mut histories = tasks.into_iter().enumerate().flat_map(|(place, task)| {
            let trials = plan.trials_of(&cast.suite().cases, place).zip(task.conversations);
            trials.map(|(trial, conversation)| Ok((trial.id, imported_history(conversation))))
        });
        let header = Header::new(Origin::Import(self.files.clone()));
        let mut run = Run::create(&cast, &header, &plan, &mut histories)?;
        // Nothing is left to play, so this only writes each conversation's files.
        play(&mut run, &cast, false).await?;
        Ok(Report::of(run.close()?)?)
    }
}

fn read(file: &Path) -> Result<Vec<Conversation>, Failure> {
    let refused = |error| Failure::new(format!("cannot import {}: {error}", file.display()));
    let opened = fs_err::File::open(file)?;
    let length = opened.metadata()?.len();
    if length > MAX_FILE_BYTES as u64 {
        return Err(refused(ImportError::TooLarge { limit: MAX_FILE_BYTES }));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    runlines_import::read(bytes).map_err(refused)
}

fn write_draft(file: &Path, name: &str, tasks: &[Task]) -> Result<(), Failure> {
    if file.exists() {
        let file = file.display();
        return Err(Failure::new(format!("{file} exists already\nGive --to-suite a new file.")));
    }
    let (text, cases) = draft(name, tasks);
    if cases == 0 {
        return Err(Failure::new("no suite can be drafted, since no user's message was recorded"));
    }
    file.parent().map_or(Ok(()), fs_err::create_dir_all)?;
    fs_err::File::create_new(file)?.write_all(text.as_bytes())?;
    tell(format_args!("Drafted {} in {}.", counted(cases, "case"), file.display()));
    Ok(())
}
