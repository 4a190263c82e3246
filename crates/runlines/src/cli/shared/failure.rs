use std::fmt::Display;

use runlines_core::text::printable;
use runlines_report::Exit;
use runlines_report::console::RED;

pub(crate) type Done = Result<Exit, Failure>;

/// Why a command could not do its job.
#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    exit: Exit,
}

impl Failure {
    /// Bad usage or bad input, found before anything was spent.
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), exit: Exit::BadUsage }
    }

    pub(crate) fn exiting(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    pub(crate) fn into_message(self) -> String {
        self.message
    }

    pub(crate) fn report(self) -> Exit {
        let message = self.message.strip_prefix("error: ").unwrap_or(&self.message);
        super::print_note(format_args!("{RED}error:{RED:#} {}", printable(message.trim_end())));
        self.exit
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
