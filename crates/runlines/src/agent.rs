//! The agent loop, for a program that brings its own tools, hooks or model.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use runlines::agent::{
//!     Agent, Caller, Endpoint, Fatal, Message, Tool, ToolError, ToolProvider, ToolSpec, TurnEnd,
//!     async_trait,
//! };
//! use serde_json::{Value, json};
//!
//! struct Orders;
//!
//! #[async_trait]
//! impl ToolProvider for Orders {
//!     async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
//!         let spec = ToolSpec {
//!             name: "order_status".into(),
//!             description: "Where an order is.".into(),
//!             parameters: json!({"type": "object", "properties": {"id": {"type": "string"}}}),
//!         };
//!         Ok(vec![Tool { spec, read_only: true, timeout: None }])
//!     }
//!
//!     async fn call(&self, _: &str, args: Value, _: &Caller<'_>) -> Result<String, ToolError> {
//!         let id = args["id"].as_str().ok_or(ToolError("`id` is missing".into()))?;
//!         Ok(format!("{id} left the warehouse today"))
//!     }
//! }
//!
//! # async fn example() -> Result<(), Fatal> {
//! let model = Endpoint::named("openai:gpt-5.4-mini")?;
//! let tools: [Arc<dyn ToolProvider>; 1] = [Arc::new(Orders)];
//! let mut messages = vec![Message::user("Where is order A-7?")];
//! if let TurnEnd::Answered(reply) = Agent::new(&model, &tools, 8).run(&mut messages, &()).await? {
//!     println!("{}", reply.message.text());
//! }
//! # Ok(()) }
//! ```

use std::path::Path;
use std::time::Duration;

pub use async_trait::async_trait;
pub use runlines_agent::{
    Agent, AgentEvent, Aside, Caller, Cancelled, Fatal, Hook, Model, Sink, Tool, ToolError,
    ToolProvider, TurnEnd,
};
use runlines_core::suite::ModelSpec;
pub use runlines_core::{Message, Part, Role, ToolCall, ToolResult, ToolSpec};
use runlines_llm::{Client, Endpoints, Patience};
pub use runlines_llm::{Finish, Reply, Request};

const PATIENCE: Patience = Patience { timeout: Duration::from_secs(600), max_retries: 2 };

/// A model behind one of the APIs that a suite can name.
pub struct Endpoint(Client);

impl Endpoint {
    /// `model` is `provider:name` or a bare name. Its address and key come from the environment
    /// and from `.env` in the working folder.
    pub fn named(model: &str) -> Result<Self, Fatal> {
        let env = runlines_suite::environment(Path::new("."))?;
        Ok(Self(Endpoints::new(env).client(&ModelSpec::named(model))?))
    }
}

#[async_trait]
impl Model for Endpoint {
    async fn reply(&self, request: Request<'_>) -> Result<Reply, Fatal> {
        Ok(self.0.call(request, PATIENCE, &()).await?.reply)
    }
}
