//! What several commands need.

mod event_lines;
mod events;
mod layout;
mod output;
mod pace;
mod printing;
mod progress;
mod search_progress;
mod signals;
mod terminal;

pub(crate) use event_lines::print_stream_line;
pub(crate) use layout::Layout;
pub(crate) use output::{Format, Output, step_summary, write_to};
pub(crate) use pace::{Pace, positive, share};
pub(crate) use printing::{Done, print_data, print_failure, print_note, warn};
pub(crate) use signals::Signals;
pub(crate) use terminal::Terminal;
