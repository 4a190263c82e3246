use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use runlines_core::suite::{Case, Suite, Target};
use runlines_core::text::{counted, excerpt, printable};
use runlines_engine::PreparedSuite;
use runlines_engine::baseline::GoldenStore;
use runlines_engine::run::StoredRun;
use runlines_lab::audit::{AnswerAudit, Answers, JudgeAudit, JudgeVerdict};
use runlines_lab::labels::{Correction, Labels};
use runlines_lab::{Experiment, ExperimentFolder};
use runlines_report::console::style_of;
use runlines_report::{Exit, words};
use runlines_suite::LoadOptions;

use crate::cli::shared::{
    Done, Failure, Layout, Pace, conduct, exit_if_stopped, load_suite, open_run, print_data,
    state_cost, warn,
};

const SHOWN: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or `latest` [default: the suite's golden answers]
    run: Option<PathBuf>,
    /// The suite whose judge and checks are used [default: the run's, else the usual file]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the golden answers are [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR", conflicts_with = "run")]
    baseline_dir: Option<PathBuf>,
    /// How often each answer is judged
    #[arg(short, long, value_name = "N", default_value = "3")]
    repeats: NonZeroU32,
    /// Your own verdicts, in YAML, JSON or CSV [default: those in the run's folder]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Judge only this many answers, labelled ones first
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    #[arg(short, long, value_enum, ignore_case = true, default_value = "console")]
    format: Layout,
    /// Do not ask before spending
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let run = self.run.as_deref().map(open_run).transpose()?;
        let suite = self.suite(run.as_ref())?;
        let labels = match (&self.labels, &run) {
            (Some(file), _) => Some(Labels::read(file)?),
            (None, Some(run)) => Labels::of_run(&run.dir)?,
            (None, None) => None,
        };
        let mut answers = self.answers(run.as_ref(), &suite)?;
        labels.iter().for_each(|labels| answers.label(labels));
        self.sample.iter().for_each(|most| answers.sample(most.get()));
        let repeats = self.repeats.get();
        let what = format!("Judging {} × {repeats}", counted(answers.count(), "answer"));
        state_cost(&what, answers.most_calls(&suite) * u64::from(repeats), &suite, self.yes)?;

        let parent = run.as_ref().map_or(&suite.run.output_dir, |run| &run.dir);
        let (folder, env) = (
            ExperimentFolder::below(parent, "judge-audit"),
            runlines_suite::environment(&suite.dir)?,
        );
        let lab = Experiment::open(
            &folder,
            PreparedSuite::new(judges_of(suite), env, None).await?.into(),
        )?;
        let mut audit = conduct(&lab, JudgeAudit::run(&lab, answers, repeats)).await?;
        let corrected = run.zip(labels).map(|(run, labels)| Correction::of(&run, &labels));
        audit.corrected_pass_rate = corrected.transpose()?;
        folder.store(&audit)?;
        for unused in audit.unused_labels.iter().take(SHOWN) {
            warn(format_args!("unused label {}", excerpt(unused, 300)));
        }
        self.format.show(&audit, describe)?;
        Ok(match (audit.verdict, exit_if_stopped(&lab)) {
            (_, Some(Exit::Interrupted)) => Exit::Interrupted,
            (JudgeVerdict::Error, _) => Exit::BadUsage,
            (JudgeVerdict::Unreliable, _) => Exit::AgentFailed,
            (_, stopped) => stopped.unwrap_or(Exit::Passed),
        })
    }

    fn suite(&self, run: Option<&StoredRun>) -> Result<Suite, Failure> {
        let mut suite = match run.filter(|_| self.config.is_none()) {
            Some(run) => Suite::clone(&run.suite),
            None => load_suite(self.config.as_deref(), &LoadOptions::default())?,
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
                    words::near(dir).display()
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

fn describe(audit: &JudgeAudit) {
    let disputed = audit.queries.iter().filter_map(|query| Some((query, dispute(query)?)));
    for (query, what) in disputed.take(SHOWN) {
        let trial = query.trial.map(|id| format!(" (trial {id})")).unwrap_or_default();
        print_data(printable(&format!("{}{trial}: {what}", query.case)));
        query
            .rationales
            .iter()
            .take(1)
            .for_each(|why| print_data(printable(&format!("  judge: {}", excerpt(why, 200)))));
    }
    let rate =
        |rate: Option<f64>| rate.map_or("not measured".into(), |r| format!("{:.2}%", r * 100.0));
    let kappa = audit.cohens_kappa.map(|kappa| format!(", κ {kappa:.4}")).unwrap_or_default();
    print_data(format_args!("Agrees with code checks  {}", rate(audit.agreement_rate)));
    print_data(format_args!("Passes what code fails   {}", rate(audit.false_pass_rate)));
    print_data(format_args!("Flips on repeats         {}", rate(audit.flip_rate)));
    print_data(format_args!("Agrees with labels       {}{kappa}", rate(audit.label_agreement)));
    if audit.judge_errors > 0 {
        print_data(format_args!(
            "Left out                 {}",
            counted(audit.judge_errors, "judge error")
        ));
    }
    audit.corrected_pass_rate.iter().for_each(|found| print_data(words::corrected_rate(found)));
    print_data(&audit.scope_note);
    let style = style_of(match audit.verdict {
        JudgeVerdict::Trustworthy => "PASS",
        JudgeVerdict::Unreliable => "FAIL",
        _ => "WARN",
    });
    print_data(format_args!("\nVerdict: {style}{}{style:#}", audit.verdict.name()));
    audit.reasons.iter().for_each(|reason| print_data(format_args!("  {}", printable(reason))));
}

fn dispute(query: &AnswerAudit) -> Option<&'static str> {
    Some(match (query.judge_verdict?, query.label) {
        (true, Some(false)) => "the judge passes it, and its label is fail",
        (false, Some(true)) => "the judge fails it, and its label is pass",
        _ if query.false_pass => "the judge passes it, and a code check fails it",
        _ if query.judge_flipped => "the judge both passes and fails it",
        (false, None) if query.det_verdict == Some(true) => {
            "the judge fails it, and code checks pass it"
        }
        _ => return None,
    })
}
