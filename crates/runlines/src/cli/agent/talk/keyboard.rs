use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_app::Failure;
use runlines_core::locked;
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_plugins::Notice;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::cli::shared::print_note;

/// Reads the user's lines between turns, with editing and history.
pub(crate) struct Editor(Arc<Mutex<DefaultEditor>>);

impl Editor {
    pub(crate) fn new() -> Result<Self, Failure> {
        let config = Config::builder().auto_add_history(true).build();
        Ok(Self(Arc::new(DefaultEditor::with_config(config)?.into())))
    }

    /// Prints news of plugins above the line that is being typed.
    pub(crate) fn show_notices(&mut self, mut notices: Receiver<Notice>) {
        let mut printer = locked(&self.0).create_external_printer().ok();
        tokio::spawn(async move {
            loop {
                let line = match notices.recv().await {
                    Ok(notice) => printable(&notice.to_string()).into_owned(),
                    Err(RecvError::Lagged(_)) => continue,
                    Err(RecvError::Closed) => break,
                };
                match &mut printer {
                    Some(printer) => drop(printer.print(line + "\n")),
                    None => print_note(line),
                }
            }
        });
    }

    /// `None` at the end of input. Ctrl-C at the prompt drops the line.
    pub(crate) async fn read(&self) -> Result<Option<String>, Failure> {
        let editor = self.0.clone();
        let reading = tokio::task::spawn_blocking(move || locked(&editor).readline("> "));
        tokio::select! {
            read = reading => match read? {
                Ok(line) => Ok(Some(line.trim_start_matches('\u{feff}').into())),
                Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
                Err(ReadlineError::Eof) => Ok(None),
                Err(error) => Err(error.into()),
            },
            _ = tokio::signal::ctrl_c() => Err(Failure::new("interrupted").exiting(Exit::Interrupted)),
        }
    }
}

/// The next line typed during a turn. No read is left waiting when the turn ends, since it would
/// take a line from the editor.
pub(super) async fn typed_line(is_expected: impl Fn() -> bool) -> String {
    while !has_line(&is_expected) {
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    let line = std::io::stdin().lines().next().and_then(Result::ok);
    // A terminal that has gone is always readable.
    if line.is_none() {
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    line.unwrap_or_default()
}

#[cfg(unix)]
fn has_line(_is_expected: impl Fn() -> bool) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdin = std::io::stdin();
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

#[cfg(not(unix))]
fn has_line(is_expected: impl Fn() -> bool) -> bool {
    is_expected()
}
