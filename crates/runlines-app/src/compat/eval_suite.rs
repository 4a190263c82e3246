//! The suite that PyHarness's `eval` ships.

use std::path::Path;

use runlines_core::suite::Suite;
use runlines_suite::LoadOptions;

use crate::Failure;

const BASIC: &str = include_str!("../../templates/basic.yaml");

/// The suite that stands in for `file` when there is no such file.
pub(crate) fn shipped_suite(file: &Path, options: &LoadOptions) -> Result<Option<Suite>, Failure> {
    if file != Path::new("evals/basic.yaml") || file.exists() {
        return Ok(None);
    }
    let loaded =
        runlines_suite::load_text_with(BASIC, &std::path::absolute("basic.yaml")?, options)?;
    Ok(Some(Suite { file: None, ..loaded.suite }))
}
