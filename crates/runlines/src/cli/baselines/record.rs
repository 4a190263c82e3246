use std::io;
use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::golden::{RecordRequest, Recorded, record, version_name};
use runlines_core::text::{counted, printable};
use runlines_core::verdict::Exit;
use runlines_report::escape::write_json;
use serde_json::json;

use crate::cli::shared::{Done, Pace, Terminal, print_data, print_note, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A case's id or query [default: every case]
    name: Option<String>,
    /// The suite [default: runlines.yaml, or AgentCI's file]
    #[arg(short, long, short_alias = 'c', alias = "config", value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Take the answers from this run, and call nothing
    #[arg(long, value_name = "RUN", conflicts_with = "suite")]
    from: Option<PathBuf>,
    /// The version to write [default: the newest, or v1]
    #[arg(long, value_parser = version_name)]
    version: Option<String>,
    /// Where golden traces are kept [default: the suite's baseline_dir]
    #[arg(long, value_name = "DIR")]
    baseline_dir: Option<PathBuf>,
    /// Write the named case to this file
    #[arg(short, long, value_name = "FILE", requires = "name")]
    output: Option<PathBuf>,
    /// Keep a case that fails its checks too
    #[arg(long)]
    force_save: bool,
    /// Say what was recorded as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { name, suite, from, version, baseline_dir, output, force_save, .. } = self;
        let request = RecordRequest {
            name,
            suite,
            from,
            version,
            baseline_dir,
            output,
            force_save,
            pace: self.pace.into(),
        };
        let recorded = record(&request, &Terminal::default()).await;
        if let (Err(failure), true) = (&recorded, self.json) {
            write_to(None, |out| write_json(out, &json!({"error": failure.message})))?;
        }
        let Concluded { result, exit } = recorded?;
        show(&result, request.name.is_some(), self.json)?;
        exit
    }
}

fn show(all: &[Recorded], is_one_case: bool, as_json: bool) -> io::Result<()> {
    for case in all {
        if let Some(why) = &case.error {
            print_note(printable(&format!("Left out {}: {why}", case.test_name)));
        }
        if let Some(file) = case.save_path.as_ref().filter(|_| !as_json) {
            print_data(printable(&file.to_string_lossy()));
        }
    }
    let saved = all.iter().filter(|case| case.saved).count();
    let same = all.iter().filter(|case| case.saved && !case.is_changed).count();
    print_note(format_args!(
        "Recorded {saved} of {} ({same} unchanged).",
        counted(all.len(), "case")
    ));
    if all.iter().any(|case| case.exit == Exit::AgentFailed) {
        print_note("--force-save keeps a case that fails its checks.");
    }
    match all {
        _ if !as_json => Ok(()),
        [only] if is_one_case => write_to(None, |out| write_json(out, only)),
        _ => write_to(None, |out| write_json(out, &all)),
    }
}
