//! The texts in `prompts/`.

use std::time::Duration;

use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use runlines_core::ToolSpec;
use serde_json::Value;

use crate::{Fatal, Tool};

pub(crate) const SUBAGENT: &str = include_str!("../prompts/subagent.jinja");
pub(crate) const PLANNER: &str = include_str!("../prompts/planner.jinja");
pub(crate) const PLAN_STEP: &str = include_str!("../prompts/plan_step.jinja");
pub(crate) const SUMMARISE: &str = include_str!("../prompts/summarise.jinja");
pub(crate) const SUMMARY: &str = include_str!("../prompts/summary.jinja");

pub(crate) fn render(template: &str, values: Value) -> Result<String, Fatal> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    Ok(templates.render_str(template, Serde(values))?)
}

/// A tool described by a JSON file. Delegated work keeps its own time, so the loop sets no limit.
pub(crate) fn tool(description: &str, read_only: bool) -> Tool {
    let spec: ToolSpec = serde_json::from_str(description).expect("a shipped tool description");
    Tool { spec, read_only, timeout: Some(Duration::MAX) }
}
