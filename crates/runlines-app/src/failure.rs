use std::fmt::Display;

use runlines_core::verdict::Exit;

/// Why something could not be done: what went wrong, and on a further line a hint.
#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub exit: Exit,
}

impl Failure {
    /// Bad usage or bad input, found before anything was spent.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), exit: Exit::BadUsage }
    }

    pub fn exiting(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
