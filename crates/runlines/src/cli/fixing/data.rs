use std::path::PathBuf;

use runlines_analysis::diagnose::Chart;
use runlines_app::fixing::diagnose;
use runlines_core::verdict::Exit;
use runlines_report::escape::write_json;

use crate::cli::shared::{Done, Terminal, print_data, write_to};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's folder, or conversation-lab's JSONL files or their folder [default: latest]
    input: Vec<PathBuf>,
    /// The folder for the files [default: conversation-lab-charts in the temporary folder]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write only this one
    #[arg(short, long, value_name = "NAME", value_parser = Chart::ALL.map(Chart::name))]
    chart: Option<String>,
}

impl Args {
    pub(crate) fn run(self) -> Done {
        let diagnosis = diagnose(&self.input, false, &Terminal::default())?.diagnosis;
        let dir =
            self.output.unwrap_or_else(|| std::env::temp_dir().join("conversation-lab-charts"));
        let is_wanted = |chart: &Chart| self.chart.as_ref().is_none_or(|name| name == chart.name());
        for chart in Chart::ALL.into_iter().filter(is_wanted) {
            let file = dir.join(chart.name()).with_extension("json");
            write_to(Some(&file), |out| write_json(out, &chart.data(&diagnosis)))?;
            print_data(file.display());
        }
        Ok(Exit::Passed)
    }
}
