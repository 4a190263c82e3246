mod read;
mod write;

pub(super) use read::{read_event, read_whole};
pub(super) use write::write;
