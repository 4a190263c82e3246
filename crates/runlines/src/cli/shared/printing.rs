//! Data goes to stdout, and everything else to stderr. A closed pipe is no reason to panic.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use runlines_app::Failure;
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_report::console::{RED, YELLOW};

pub(crate) type Done = Result<Exit, Failure>;

/// A line of data.
pub(crate) fn print_data(line: impl Display) {
    let _ = writeln!(anstream::stdout(), "{line}");
}

/// A line for the person watching.
pub(crate) fn print_note(line: impl Display) {
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints why a command could not do its job, and gives its exit code.
pub(crate) fn print_failure(Failure { message, exit }: Failure) -> Exit {
    let message = message.strip_prefix("error: ").unwrap_or(&message);
    print_note(format_args!("{RED}error:{RED:#} {}", printable(message.trim_end())));
    exit
}

pub(crate) fn warn(message: impl Display) {
    let message = message.to_string();
    let message = message.strip_prefix("warning: ").unwrap_or(&message);
    print_note(format_args!("{YELLOW}warning:{YELLOW:#} {}", printable(message.trim_end())));
}

/// Asks a yes-or-no question. Without a terminal nothing prompts, and the answer is `None`.
pub(super) fn confirm(question: impl Display) -> Option<bool> {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return None;
    }
    let _ = write!(anstream::stderr(), "{question} [y/N] ");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
