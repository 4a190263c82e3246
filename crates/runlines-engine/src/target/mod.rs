//! The kinds of agent under test. Each sees only what a real user would send.

mod command;
mod http;
mod http_reply;
mod http_request;
mod live;
mod mock;
mod model;
mod runner;
mod said;
mod stand_in;
mod watched;

pub(crate) use live::{Absent, LiveTarget, Session, Variables, live_target};
pub(crate) use said::{milliseconds, plain_messages, reported_spend};
