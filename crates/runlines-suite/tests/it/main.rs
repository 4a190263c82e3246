#![allow(clippy::unwrap_used)]

mod agentci;
mod checks;
mod diagnostics;
mod editing;
mod formats;
mod saved_files;
mod support;
