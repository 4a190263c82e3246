use std::io::IsTerminal;

use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_harness::TurnStatus;
use runlines_report::console::DIM;

use super::options::{AgentOptions, TalkOptions};
use super::talk::{Editor, Style, Talk};
use crate::cli::shared::{Done, print_failure, print_note};

const FAREWELLS: [&str; 5] = ["/exit", "/quit", "/q", "exit", "quit"];

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    talk: TalkOptions,
    #[command(flatten)]
    agent: AgentOptions,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let mut talk = Talk::open(self.agent, self.talk, Style::Streamed).await?;
        let mut editor = Editor::new()?;
        talk.harness.plugins().watch();
        editor.show_notices(talk.harness.plugins().changes());
        let model = printable(talk.harness.model());
        print_note(format_args!(
            "{DIM}Chatting with {model}. /help lists the commands, and Ctrl-D leaves.{DIM:#}"
        ));
        talk.recap()?;
        let ended = converse(&mut talk, &editor).await;
        talk.harness.close().await;
        if let Some(id) = talk.chat_id() {
            let id = printable(super::chats::short_id(id));
            print_note(format_args!("{DIM}To go on: runlines chat --resume {id}{DIM:#}"));
        }
        ended
    }
}

/// At a terminal a failure is shown and the chat goes on; a script's failure shows in the exit code.
async fn converse(talk: &mut Talk, editor: &Editor) -> Done {
    let (is_script, mut exit) = (!std::io::stdin().is_terminal(), Exit::Passed);
    loop {
        let line = match talk.typed_ahead.pop_front() {
            Some(line) => Some(line),
            None => editor.read().await?,
        };
        let done = match line.as_deref().map(str::trim) {
            None => return Ok(exit),
            Some(word) if FAREWELLS.contains(&word.to_lowercase().as_str()) => return Ok(exit),
            Some("") => continue,
            Some(line) => match Talk::command_in(line) {
                Some((name, rest)) => talk.obey(name, rest).await.map(|()| TurnStatus::Answered),
                None => talk.send(line).await,
            },
        };
        match done.map_err(print_failure) {
            _ if !is_script => {}
            Ok(TurnStatus::Answered) => {}
            Ok(TurnStatus::Cancelled) => return Ok(Exit::Interrupted),
            _ => exit = Exit::Incomplete,
        }
    }
}
