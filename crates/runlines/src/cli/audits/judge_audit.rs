use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::audits::{JudgeAuditRequest, judge_audit};
use runlines_core::text::{counted, excerpt, printable};
use runlines_lab::audit::{AnswerAudit, JudgeAudit, JudgeVerdict};
use runlines_report::console::style_of;
use runlines_report::words;

use crate::cli::shared::{Done, Layout, Pace, Terminal, print_data};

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
        let Self { run, config, baseline_dir, repeats, labels, sample, yes, .. } = self;
        let request = JudgeAuditRequest {
            run,
            config,
            baseline_dir,
            repeats,
            labels,
            sample,
            yes,
            pace: self.pace.into(),
        };
        let Concluded { result, exit } = judge_audit(request, &Terminal::default()).await?;
        self.format.show(&result, describe)?;
        exit
    }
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
