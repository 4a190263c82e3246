mod read;
mod write;

pub(super) use read::{add_unfinished, read_event, read_whole};
pub(super) use write::write;
