//! A resolved suite: what is left when the file's spelling is gone. The journal stores it, so it
//! holds no secret: `${NAME}` stays as written until a call is made.

mod agent;
pub mod bounded;
mod case;
mod model;
mod settings;
mod target;
mod whole;

pub use agent::{AgentSpec, McpServer, McpTransport, MockReply, MockTool, Skill};
pub use case::{Brief, Case, CaseId, Commands, Criterion, Expectation, Persona, Place, Rating};
pub use model::{Api, ModelSpec, Price, Sampling};
pub use settings::{OtlpSettings, RunSettings, TesterEvolution};
pub use target::{CommandLine, CommandTarget, HttpTarget, RunnerTarget, Target};
pub use whole::Suite;
