//! What exists only so that AgentCI's traces and suites keep their meaning.

mod agentci_trace;
mod python_regex;
mod python_text;

pub(crate) use python_regex::translate_python_regex;
pub(crate) use python_text::python_text;
