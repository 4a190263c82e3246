use std::path::Path;
use std::process::Command;

use super::Ran;

/// Runs a script of `tests/browser` with these variables, and fails with its output if it does.
#[track_caller]
pub(crate) fn browse(script: &str, variables: &[(&str, &str)]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser").join(script);
    let output = Command::new("node").arg(script).envs(variables.iter().copied()).output();
    Ran::from(output.unwrap()).exits(0);
}
