//! The kinds of agent under test. Each sees only what a real user would send.

mod command;
mod http;
mod http_events;
mod http_reply;
mod http_request;
mod join;
mod live;
mod mock;
mod model;
mod model_calls;
mod reply_json;
mod runner;
mod said;
mod stand_in;
mod target_reply;
mod vet;
mod watched;

pub(crate) use join::join_spans;
pub(crate) use live::{Absent, LiveTarget, Session, Variables, live_target};
pub(crate) use model_calls::ModelCalls;
pub(crate) use said::{milliseconds, plain_messages, reported_spend};
pub(crate) use vet::vetted;
