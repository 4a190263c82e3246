//! A resolved suite: what is left when the file's spelling is gone. The journal stores it, so it
//! contains no secret: `${NAME}` stays as written until a call is made.

mod agent;
pub mod bounded;
mod brief;
mod case;
mod default_models;
mod http_target;
mod model;
mod resolved;
mod rule;
mod settings;
mod swap;
mod target;
mod target_facts;
mod tool_fault;
mod variant;

pub use crate::checks::Expectation;
pub use agent::{AgentSpec, McpServer, McpTransport, MockReply, MockTool, Skill};
pub use brief::{Behaviour, Brief, Persona};
pub use case::{Case, CaseId, Commands, Criterion, Place, Rating};
pub use default_models::DefaultModels;
pub use http_target::{Answers, EndOfTurn, HttpTarget, Protocol};
pub use model::{Api, ModelSpec, Price, Sampling};
pub use resolved::{Suite, TargetForChecks};
pub use rule::{CustomCheck, Rule, UserCode};
pub use settings::{OtlpSettings, RunSettings, TesterEvolution};
pub use swap::{PromptFile, Swap, SwapPart};
// So that a new kind of target needs no line here.
pub use target::*;
pub use target_facts::{
    BadSetting, ReplaySupport, SecretPlace, Sight, SpanDelivery, Spending, TargetFacts, Visibility,
};
pub use tool_fault::{FaultCalls, FaultEffect, ToolFault, ToolOutput};
pub use variant::Variant;
