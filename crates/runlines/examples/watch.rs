//! Runs a suite and prints each message: `cargo run --example watch -- FILE`.
#![allow(clippy::print_stdout)]

use std::process::ExitCode;

use runlines::{Event, Suite};

#[tokio::main]
async fn main() -> Result<ExitCode, runlines::Error> {
    let suite = Suite::load(std::env::args().nth(1).unwrap_or("runlines.yaml".into()))?;
    let summary = runlines::run(&suite, |event| match event {
        Event::Message { trial, speaker, text, .. } => println!("{trial} {speaker:?}: {text:?}"),
        Event::TrialFinished { case, outcome, .. } => println!("{case}: {outcome}"),
        _ => {}
    })
    .await?;
    println!("{} of {} trials passed", summary.passed_trials(), summary.trials());
    Ok(summary.exit_code().into())
}
