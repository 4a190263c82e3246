//! What several commands need.

mod events;
mod experiment;
mod failure;
mod finding;
mod output;
mod pace;
mod perform;
mod progress;
mod terminal;

pub(crate) use experiment::{Layout, conduct, exit_if_stopped, state_cost};
pub(crate) use failure::{Done, Failure};
pub(crate) use finding::{
    NOTES_DIR, find_run, find_run_to_compare, find_suite, known_runs, load_suite, notes_dir,
    open_run, remember_run,
};
pub(crate) use output::{Format, Output, step_summary, write_to};
pub(crate) use pace::{Pace, positive, share};
#[cfg(feature = "cluster")]
pub(crate) use perform::heed_signals;
pub(crate) use perform::{Signals, perform, play};
pub(crate) use terminal::{confirm, print_backup, print_data, print_note, warn};
