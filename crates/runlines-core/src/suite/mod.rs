//! A resolved suite: what is left when the file's spelling is gone. The journal stores it, so it
//! holds no secret: `${NAME}` stays as written until a call is made.

mod agent;
pub mod bounded;
mod case;
mod model;
mod resolved;
mod settings;
mod target;

pub use agent::{AgentSpec, McpServer, McpTransport, MockReply, MockTool, Skill};
pub use case::{Brief, Case, CaseId, Commands, Criterion, Expectation, Persona, Place, Rating};
pub use model::{Api, ModelSpec, Price, Sampling};
pub use resolved::Suite;
pub use settings::{OtlpSettings, RunSettings, TesterEvolution};
pub use target::{CommandLine, CommandTarget, HttpTarget, RunnerTarget, Target};
