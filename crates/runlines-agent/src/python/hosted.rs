//! Functions that live in the Python program that started runlines, such as closures.
//!
//! The `runlines` package names a relay in the environment. It stands where a worker process
//! would, and joins its stdio to that program, which runs the worker's own modules.

use std::path::Path;

use runlines_core::env::Env;
use runlines_core::suite::CommandLine;
use tokio::process::Command;

use crate::process::ProcessError;

/// No module has this name, so no suite file means something else by it.
const MODULE: &str = "<python>:";
const RELAY_VARIABLE: &str = "RUNLINES_RELAY";

pub fn is_hosted(reference: &str) -> bool {
    reference.starts_with(MODULE)
}

pub(super) fn relay_command(reference: &str, env: &Env) -> Result<Command, ProcessError> {
    let words = env.get(RELAY_VARIABLE).and_then(|words| serde_json::from_str(words).ok());
    let words = words.ok_or_else(|| ProcessError::Start {
        program: reference.to_owned(),
        source: std::io::Error::other(
            "it is a function of the Python program that made this run\n\
             Go on from Python with runlines.resume(run, target=…), or name it in the suite as `runner: module:function`.",
        ),
    })?;
    Ok(crate::process::command(&CommandLine::Program(words), Path::new("."), env))
}
