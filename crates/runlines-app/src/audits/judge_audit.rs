use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use runlines_analysis::ExperimentFolder;
use runlines_analysis::labels::{Correction, Labels};
use runlines_core::suite::{Case, Suite, Target};
use runlines_core::text::{counted, excerpt};
use runlines_core::verdict::Exit;
use runlines_engine::baseline::GoldenStore;
use runlines_engine::run::StoredRun;
use runlines_lab::Experiment;
use runlines_lab::audit::{Answers, JudgeAudit, JudgeVerdict};
use runlines_report::words::near;

use crate::experiment::{exit_if_stopped, run_experiment, state_cost};
use crate::lookup::{open_run, suite_at};
use crate::play::prepare;
use crate::{Concluded, Failure, Frontend, Pace};

const SHOWN_UNUSED_LABELS: usize = 20;

pub struct JudgeAuditRequest {
    /// A run's folder, or `latest`. By default, the suite's golden answers
    pub run: Option<PathBuf>,
    /// The suite whose judge and checks are used. By default, the run's, else the usual file
    pub config: Option<PathBuf>,
    /// Where the golden answers are. By default, the suite's baseline_dir
    pub baseline_dir: Option<PathBuf>,
    /// How often each answer is judged
    pub repeats: NonZeroU32,
    /// Your own verdicts, in YAML, JSON or CSV. By default, those in the run's folder
    pub labels: Option<PathBuf>,
    /// Judge only this many answers, labelled ones first
    pub sample: Option<NonZeroUsize>,
    /// Do not ask before spending
    pub yes: bool,
    pub pace: Pace,
}

/// Measures the judge against code checks, itself and labels.
pub async fn judge_audit(
    request: JudgeAuditRequest,
    ui: &dyn Frontend,
) -> Result<Concluded<JudgeAudit>, Failure> {
    let run = request.run.as_deref().map(open_run).transpose()?;
    let suite = request.suite(run.as_ref(), ui)?;
    let labels = match (&request.labels, &run) {
        (Some(file), _) => Some(Labels::read(file)?),
        (None, Some(run)) => Labels::of_run(&run.dir)?,
        (None, None) => None,
    };
    let mut answers = request.answers(run.as_ref(), &suite)?;
    labels.iter().for_each(|labels| answers.label(labels));
    request.sample.iter().for_each(|most| answers.sample(most.get()));
    let repeats = request.repeats.get();
    let what = format!("Judging {} × {repeats}", counted(answers.count(), "answer"));
    state_cost(&what, answers.most_calls(&suite) * u64::from(repeats), &suite, request.yes, ui)?;

    let parent = run.as_ref().map_or(&suite.run.output_dir, |run| &run.dir);
    let folder = ExperimentFolder::below(parent, "judge-audit");
    let lab = Experiment::open(&folder, prepare(judges_of(suite)).await?)?;
    let mut audit = run_experiment(&lab, JudgeAudit::run(&lab, answers, repeats), ui).await?;
    let corrected = run.zip(labels).map(|(run, labels)| Correction::of(&run, &labels));
    audit.corrected_pass_rate = corrected.transpose()?;
    folder.store(&audit)?;
    for unused in audit.unused_labels.iter().take(SHOWN_UNUSED_LABELS) {
        ui.warn(format_args!("unused label {}", excerpt(unused, 300)));
    }
    let exit = match (audit.verdict, exit_if_stopped(&lab)) {
        (_, Some(Exit::Interrupted)) => Exit::Interrupted,
        (JudgeVerdict::Error, _) => Exit::BadUsage,
        (JudgeVerdict::Unreliable, _) => Exit::AgentFailed,
        (_, stopped) => stopped.unwrap_or(Exit::Passed),
    };
    Ok(Concluded { result: audit, exit: Ok(exit) })
}

impl JudgeAuditRequest {
    fn suite(&self, run: Option<&StoredRun>, ui: &dyn Frontend) -> Result<Suite, Failure> {
        let mut suite = match run.filter(|_| self.config.is_none()) {
            Some(run) => Suite::clone(&run.suite),
            None => suite_at(self.config.as_deref(), ui)?,
        };
        self.pace.apply(&mut suite.run);
        match suite.cases.iter().any(|case| case.needs_judge()) {
            true => Ok(suite),
            false => {
                Err(Failure::new("there is nothing to audit: no case has a rubric or `grades`"))
            }
        }
    }

    fn answers(&self, run: Option<&StoredRun>, suite: &Suite) -> Result<Answers, Failure> {
        let dir = self.baseline_dir.as_ref().unwrap_or(&suite.baseline_dir);
        let (answers, why_none) = match run {
            Some(run) => (
                Answers::of_run(run, suite)?,
                "no judged case has a whole conversation in this run".into(),
            ),
            None => {
                let golden_store = GoldenStore::open(dir, &suite.name)?;
                let golden =
                    |case: &Case| golden_store.find(case, None).map(|found| &found.recording);
                let why = format!(
                    "{} has no golden answer to a judged query\nRecord some with `runlines record`, or audit a run: `runlines judge-audit latest`.",
                    near(dir).display()
                );
                (Answers::of_golden(suite, golden), why)
            }
        };
        match answers.count() {
            0 => Err(Failure::new(format!("there is nothing to audit: {why_none}"))),
            _ => Ok(answers),
        }
    }
}

/// No other role is started, or needs a key.
fn judges_of(suite: Suite) -> Arc<Suite> {
    Arc::new(Suite { target: Target::Absent, tester: None, observer: None, ..suite })
}
