use std::io::{self, IsTerminal};
use std::path::PathBuf;

use runlines_analysis::ExperimentFolder;
use runlines_app::improving::wording::{ADD_APPLY, before_and_after, fate_of_edit, unused_edits};
use runlines_app::improving::{ConvergeRequest, converge};
use runlines_app::{Concluded, Failure};
use runlines_core::text::{counted, printable};
use runlines_core::verdict::Exit;
use runlines_lab::converge::{Convergence, Cycle, Phase, Status};
use runlines_report::escape::write_json;
use runlines_report::words::{near, percent};

use super::improve::EditFlags;
use crate::cli::shared::{
    Done, Pace, Terminal, print_data, print_note, print_stream_line, share, write_to,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run, or conversation-lab's JSONL files or their folder [default: latest]
    #[arg(value_name = "RUN|FILE")]
    input: Vec<PathBuf>,
    /// The suite with the target [default: the run's own, else runlines.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Stop once this share of conversations is satisfied
    #[arg(short, long, value_name = "RATE", default_value = "0.8", value_parser = share)]
    target: f64,
    /// The most cycles
    #[arg(short = 'c', long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=1000))]
    max_cycles: u32,
    /// The most replies in a conversation [default: 3 more than before, and at least 5]
    #[arg(short = 'r', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
    /// Edit the target's prompt or skills, in place of giving more turns
    #[arg(long)]
    fix: bool,
    /// Diagnose and apply the stop rules, but rerun nothing
    #[arg(long)]
    dry_run: bool,
    /// Print a line of JSON for each event, and the result as the last
    #[arg(long)]
    json_stream: bool,
    #[command(flatten)]
    editing: EditFlags,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Self { input, config, target, max_cycles, max_rounds, fix, dry_run, .. } = self;
        let request = ConvergeRequest {
            input,
            config,
            target,
            max_cycles,
            max_rounds,
            fix,
            dry_run,
            editing: self.editing.into(),
            pace: self.pace.into(),
        };
        let terminal = Terminal::for_convergence(self.json_stream);
        let Concluded { result, exit } = converge(request, &terminal).await?;
        verdict(&result.convergence).iter().for_each(|line| print_note(printable(line)));
        let document = ExperimentFolder::document(&result);
        if self.json_stream {
            print_stream_line("result", document);
        } else if !io::stdout().is_terminal() {
            write_to(None, |out| write_json(out, &document))
                .map_err(|error| Failure::from(error).exiting(Exit::Incomplete))?;
        }
        exit
    }
}

fn verdict(state: &Convergence) -> Vec<String> {
    let (status, cycles) = (state.status, counted(state.cycles.len(), "cycle"));
    let fresh = state.final_rate.map_or("not measured".into(), |rate| {
        format!("{} on {} of each case", percent(rate), counted(state.trials, "fresh trial"))
    });
    let mut lines = vec![
        format!("status: {} ({status}, after {cycles})", state.phase()),
        format!("First try {}; final {fresh}.", percent(state.first_try_rate)),
    ];
    if status == Status::Unconfirmed {
        let target = percent(state.target);
        lines.push(format!("The cycles reached the target of {target}, and fresh trials do not."));
    }
    if state.final_errors > 0 {
        lines.push(format!("{} had no verdict.", counted(state.final_errors, "fresh trial")));
    }
    lines.extend(Some(state.conclusion.clone()).filter(|line| !line.is_empty()));
    let compared = state.comparison.as_ref().map(|both| before_and_after(both, state.trials));
    lines.extend(compared.map(|figures| format!("Satisfied: {figures}")));
    lines.extend(unused_edits(state.unused_edits));
    if let Some(diff) = &state.diff {
        lines.extend([diff.trim_end().into(), fate_of_edit(state.applied, ADD_APPLY)]);
    }
    if state.can_go_on() && state.phase() != Phase::Running {
        lines.push("The same `runlines converge` command goes on from here.".into());
    }
    let archive = state.folder.as_ref().map(|_| state.archive_dir()).filter(|dir| dir.is_dir());
    lines.extend(archive.map(|dir| format!("The conversations are in {}", near(&dir).display())));
    lines
}

/// What `status` shows.
pub(crate) fn show_convergence(state: &Convergence) {
    print_note(printable(&format!("{} of {}", state.run_id, near(state.input.as_ref()).display())));
    print_data("cycle  satisfied  composite  rerun  improved  regressed  errors");
    for record in &state.cycles {
        let Cycle { cycle, sessions_rerun: rerun, improved, regressed, errors, .. } = record;
        let (rate, composite) = (percent(record.satisfied_rate), record.avg_composite);
        print_data(format_args!(
            "{cycle:>5}  {rate:>9}  {composite:>9.3}  {rerun:>5}  {improved:>8}  {regressed:>9}  {errors:>6}"
        ));
    }
    verdict(state).iter().for_each(|line| print_data(printable(line)));
    let (word, at) =
        state.completed.map_or(("updated", state.last_updated), |at| ("completed", at));
    let calls = counted(state.total_llm_calls, "model call");
    print_data(format_args!("Started {:.0}, {word} {at:.0}, {calls}", state.started));
}
