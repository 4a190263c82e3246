//! The kinds of agent under test. Each sees only what a real user would send.

mod blocks;
mod command;
mod http;
mod join;
mod live;
mod mock;
mod model;
mod model_calls;
mod pause;
mod reply_json;
mod runner;
mod said;
mod stand_in;
mod target_reply;
mod vet;
mod watched;

pub(crate) use http::{Detected, detect};
pub(crate) use join::join_spans;
pub(crate) use live::{Absent, LiveTarget, Session, Variables};
pub(crate) use model_calls::ModelCalls;
pub use pause::{PauseRequest, yes_or_no};
pub(crate) use pause::{pause_notices, waits_for_approval};
pub(crate) use said::{milliseconds, plain_messages, reported_spend};
pub(crate) use vet::vetted;

use runlines_core::suite::Target;

use crate::PrepareError;
use crate::prepared::Preparation;

pub(crate) async fn live_target(
    preparation: &Preparation<'_>,
) -> Result<Box<dyn LiveTarget>, PrepareError> {
    Ok(match &preparation.suite.target {
        Target::Absent => Box::new(Absent),
        Target::Model { agent, stateful } => {
            Box::new(model::ModelTarget::new(preparation, agent, *stateful).await?)
        }
        Target::Runner(target) => Box::new(runner::Runner::start(preparation, target).await?),
        Target::Command(target) => Box::new(command::Program::new(preparation, target).await?),
        Target::Http(target) => Box::new(http::Http::new(preparation, target)?),
        Target::Mock => Box::new(mock::Mock::new(preparation)),
    })
}
