mod ask;
mod chat;
mod eval;
mod in_a_suite;
pub(crate) mod stand_in;
