//! Keeps a swapped model or prompt from being credited with trials that did not have it.

use runlines_core::env::Env;
use runlines_core::suite::Suite;
use runlines_core::verdict::Exit;
use runlines_engine::run::{RunError, StoredRun, Totals};
use runlines_engine::secrets_of;
use runlines_report::words::near;

use crate::Failure;

pub(crate) fn refuse_untested(run: &StoredRun) -> Result<(), Failure> {
    let missed = Totals::of(run)?.swaps.missed.into_iter().next();
    missed.map_or(Ok(()), |missed| Err(Failure::new(missed.message).exiting(Exit::Incomplete)))
}

/// The variants' prompts replace the file's stored text, which the agent would no longer send.
pub(super) fn refuse_changed_prompt(stored: &Suite, env: &Env) -> Result<(), Failure> {
    let secrets = secrets_of(stored, env);
    for own in stored.variants.iter().filter_map(|v| v.target.swap()?.own_prompt.as_ref()) {
        let now = runlines_suite::read_text(&own.file)?;
        if !secrets.hide(&now).split_whitespace().eq(own.text.split_whitespace()) {
            return Err(RunError::Changed(format!("{} differs", near(&own.file).display())).into());
        }
    }
    Ok(())
}
