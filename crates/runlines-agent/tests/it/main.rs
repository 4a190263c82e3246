#![allow(clippy::unwrap_used)]

mod compaction;
mod guard;
mod stand_ins;
mod subagents;
mod turn;
mod workflow;
