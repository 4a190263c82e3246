use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runlines_core::suite::{RunSettings, Suite};
use runlines_core::text::counted;
use runlines_engine::journal::JournalError;
use runlines_engine::run::{Header, Origin, Plan, Run, imported_history};
use runlines_import::{Counts, Task, Tasks, read_each};
use runlines_report::Report;
use runlines_suite::user_file::UserFile;

use super::draft::draft;
use super::privacy::{Privacy, PrivacyOptions};
use crate::play::{play, prepare};
use crate::{Failure, Frontend};

pub struct ImportRequest {
    /// JSON or JSON Lines files. The format is told from the content
    pub files: Vec<PathBuf>,
    /// Where the run's folder is made
    pub output_dir: PathBuf,
    /// Also draft a suite from the conversations, in this new file
    pub to_suite: Option<PathBuf>,
    /// Only the conversations with these `trial` numbers, as tau-bench records them
    pub trials: Vec<u64>,
    pub privacy: PrivacyOptions,
}

pub struct Imported {
    pub report: Report,
    pub counts: Counts,
    /// The personal data that was replaced, counted by kind.
    pub replaced: Option<String>,
}

pub async fn import(request: ImportRequest, ui: &dyn Frontend) -> Result<Imported, Failure> {
    let mut privacy = Privacy::new(&request.privacy)?;
    let tasks = request.tasks(&mut privacy)?;
    let suite = request.suite(&tasks)?;
    if let Some(file) = &request.to_suite {
        write_draft(file, &suite.name, &tasks, ui)?;
    }
    let counts = tasks.counts.clone();
    let replaced = privacy.replaced();
    let report = request.store(suite, tasks, replaced.is_some(), ui).await?;
    runlines_report::html::Front::keep_for(&report);
    Ok(Imported { report, counts, replaced })
}

impl ImportRequest {
    /// Reads every file to its end, so that a bad record is found before anything is stored.
    fn tasks(&self, privacy: &mut Privacy) -> Result<Tasks, Failure> {
        // The disk of the run has room for it, and the system's temporary folder may be in memory.
        let output_dir = std::path::absolute(&self.output_dir)?;
        let scratch = output_dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(&output_dir);
        let mut tasks = Tasks::new(scratch, runlines_suite::slug)?;
        let mut absent: Vec<u64> = self.trials.clone();
        for file in &self.files {
            let read = read_each(fs_err::File::open(file)?, scratch, |mut conversation| {
                let trial = conversation.trial.filter(|trial| self.trials.contains(trial));
                match trial {
                    Some(trial) => absent.retain(|wanted| *wanted != trial),
                    None if !self.trials.is_empty() => return Ok(()),
                    None => {}
                }
                // Every conversation passes here before it has a case id, and before it is stored.
                privacy.apply(&mut conversation)?;
                tasks.add(&conversation)
            });
            read.map_err(|error| {
                Failure::new(format!("cannot import {}: {error}", file.display()))
            })?;
        }
        match absent.first() {
            Some(trial) => Err(Failure::new(format!("no conversation has the `trial` {trial}"))),
            None => Ok(tasks),
        }
    }

    fn suite(&self, tasks: &Tasks) -> Result<Suite, Failure> {
        let (dir, output_dir) = (std::env::current_dir()?, std::path::absolute(&self.output_dir)?);
        Ok(Suite {
            name: self.files[0].file_stem().unwrap_or_default().to_string_lossy().into(),
            baseline_dir: dir.join("golden"),
            improve_dir: dir.join("improvements"),
            dir,
            run: RunSettings { output_dir, ..RunSettings::default() },
            cases: tasks.iter().map(|task| task.case().map(Arc::new)).collect::<io::Result<_>>()?,
            ..Suite::default()
        })
    }

    async fn store(
        &self,
        suite: Suite,
        tasks: Tasks,
        has_made_up_values: bool,
        ui: &dyn Frontend,
    ) -> Result<Report, Failure> {
        let prepared = prepare(suite).await?;
        let plan = Plan::ByCase(tasks.iter().map(Task::repeats).collect());
        let mut histories = tasks.iter().enumerate().flat_map(|(place, task)| {
            let trials = plan.trials_of(&prepared.suite().cases, place).zip(task.conversations());
            trials.map(|(trial, conversation)| {
                let conversation = conversation.map_err(|error| JournalError(error.to_string()))?;
                Ok((trial.id, imported_history(conversation)))
            })
        });
        let header =
            Header { has_made_up_values, ..Header::new(Origin::Import(self.files.clone())) };
        let mut run = Run::create(&prepared, &header, &plan, &mut histories)?;
        // The spool's space is free again before the conversations' files are written.
        drop(histories);
        drop(tasks);
        // Nothing is left to play, so this only writes each conversation's files.
        play(&mut run, &prepared, ui).await?;
        Ok(Report::of(run.close()?)?)
    }
}

fn write_draft(file: &Path, name: &str, tasks: &Tasks, ui: &dyn Frontend) -> Result<(), Failure> {
    let locked = UserFile::lock(file)?;
    if file.exists() {
        let file = file.display();
        return Err(Failure::new(format!("{file} exists already\nGive --to-suite a new file.")));
    }
    let (text, cases) = draft(name, tasks)?;
    if cases == 0 {
        return Err(Failure::new("no suite can be drafted, since no user's message was recorded"));
    }
    locked.write(text.as_bytes())?;
    ui.note(format_args!("Drafted {} in {}.", counted(cases, "case"), file.display()));
    Ok(())
}
