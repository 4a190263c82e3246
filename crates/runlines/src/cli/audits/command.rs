use super::{blame, generate_checks, judge_audit, suite_audit};
use crate::cli::shared::Done;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find out by experiment why each flaky case flips
    Blame(blame::Args),
    /// Measure the judge against code checks, itself and your labels
    JudgeAudit(judge_audit::Args),
    /// Name the cases that a silent, a refusing and an echoing agent pass
    SuiteAudit(suite_audit::Args),
    /// Add code checks from the facts in a knowledge base
    GenerateChecks(generate_checks::Args),
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Blame(args) => args.run().await,
            Self::JudgeAudit(args) => args.run().await,
            Self::SuiteAudit(args) => args.run().await,
            Self::GenerateChecks(args) => args.run().await,
        }
    }
}
