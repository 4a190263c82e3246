use std::path::PathBuf;

use regex::Regex;
use runlines_app::import::{ImportRequest, Imported, PrivacyOptions, import};
use runlines_core::text::counted;
use runlines_core::verdict::Exit;
use runlines_import::Counts;
use runlines_report::words::{headline, near};

use crate::cli::shared::{Done, Terminal, print_data, print_note, warn};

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

#[derive(clap::Args)]
#[command(next_help_heading = "Personal data")]
struct PrivacyFlags {
    /// Do not replace emails, phone numbers, card numbers, IBANs and national id numbers
    #[arg(long, conflicts_with_all = ["personal_field", "personal_pattern"])]
    keep_personal_data: bool,
    /// Also replace the values of these JSON fields, such as first_name,address
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    personal_field: Vec<String>,
    /// Also replace what this regular expression, or its first group, matches. May be repeated
    #[arg(long, value_name = "REGEX")]
    personal_pattern: Vec<Regex>,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let PrivacyFlags { keep_personal_data, personal_field, personal_pattern } = self.privacy;
        let privacy = PrivacyOptions { keep_personal_data, personal_field, personal_pattern };
        let Self { files, output_dir, to_suite, trials, .. } = self;
        let request = ImportRequest { files, output_dir, to_suite, trials, privacy };
        let Imported { report, counts, replaced } = import(request, &Terminal::default()).await?;
        let Counts { conversations: total, judged, broken, unread, why_unread } = counts;

        let cases = counted(report.totals.cases.len(), "case");
        print_note(format_args!("Imported {} of {cases}.", counted(total, "conversation")));
        if let Some(replaced) = replaced {
            print_note(format_args!(
                "Replaced {replaced} with made-up values. Names and street addresses are found only by --personal-field."
            ));
        }
        if judged > 0 {
            headline(&report).iter().for_each(print_note);
        }
        let dir = near(&report.run.dir).display();
        if let Some(why) = why_unread {
            warn(format_args!("in {unread}, not all that the agent said could be read: {why}"));
        }
        if broken > 0 {
            warn(format_args!("{broken} cannot be judged; `runlines report {dir}` says why"));
        }
        if let unjudged @ 1.. = total - judged - broken {
            print_note(format_args!(
                "{unjudged} came without a verdict. To judge by your checks: runlines regrade {dir} --config FILE"
            ));
        }
        print_data(report.run.dir.display());
        Ok(Exit::Passed)
    }
}
