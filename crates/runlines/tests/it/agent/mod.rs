mod ask;
mod chat;
mod eval;
mod in_a_suite;
mod stand_in;
