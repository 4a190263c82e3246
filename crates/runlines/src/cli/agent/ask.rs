use std::io::IsTerminal;

use runlines_app::Failure;
use runlines_core::verdict::Exit;
use runlines_harness::TurnStatus;

use super::options::{AgentOptions, TalkOptions};
use super::talk::{Style, Talk};
use crate::cli::shared::Done;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The question [default: what is piped in]
    text: Option<String>,
    #[arg(short, long, hide = true, conflicts_with = "text", allow_hyphen_values = true)]
    initial: Option<String>,
    #[arg(short, long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    talk: TalkOptions,
    #[command(flatten)]
    agent: AgentOptions,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// The answer
    #[default]
    Text,
    /// The last event, which contains the answer
    Json,
    /// Every event as it happens, one a line
    Ndjson,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let text = match self.text.or(self.initial) {
            Some(text) if text != "-" => text,
            None if std::io::stdin().is_terminal() => String::new(),
            _ => std::io::read_to_string(std::io::stdin())?,
        };
        if text.trim().is_empty() && self.talk.attach.is_empty() {
            return Err(Failure::new(
                "there is no question\nWrite it in quotes after `ask`, or pipe it in.",
            ));
        }
        let style = match self.format {
            Format::Text if std::io::stdout().is_terminal() => Style::Streamed,
            Format::Text => Style::AnswerOnly,
            Format::Json => Style::LastEvent,
            Format::Ndjson => Style::Events,
        };
        let mut talk = Talk::open(self.agent, self.talk, style).await?;
        let status = talk.send(&text).await;
        talk.harness.close().await;
        Ok(match status? {
            TurnStatus::Answered => Exit::Passed,
            TurnStatus::OutOfSteps => Exit::AgentFailed,
            TurnStatus::Error => Exit::Incomplete,
            TurnStatus::Cancelled => Exit::Interrupted,
        })
    }
}
