//! A scriptable model server on loopback. It speaks Chat Completions, Responses, Anthropic Messages,
//! Bedrock Converse, and the own formats of Gemini and Ollama. It shares no code with the client that it tests.
//!
//! ```
//! use runlines_testkit::{Answer, Server};
//!
//! let server = Server::start(|request| Answer::text(format!("You said: {}", request.last_text())));
//! assert!(server.url().ends_with("/v1"));
//! ```

mod answer;
mod render;
mod seen;
mod server;

pub use answer::Answer;
pub use render::aws_frame;
pub use runlines_core::suite::Api;
pub use seen::Seen;
pub use server::Server;
