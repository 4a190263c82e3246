//! The texts in `prompts/`.

use std::time::Duration;

use runlines_core::{Template, ToolSpec};

use crate::Tool;

pub(crate) const SUBAGENT: &str = include_str!("../prompts/subagent.jinja");
pub(crate) static PLANNER: Template = Template::new(include_str!("../prompts/planner.jinja"));
pub(crate) static PLAN_STEP: Template = Template::new(include_str!("../prompts/plan_step.jinja"));
pub(crate) static SUMMARISE: Template = Template::new(include_str!("../prompts/summarise.jinja"));
pub(crate) static SUMMARY: Template = Template::new(include_str!("../prompts/summary.jinja"));

/// A tool described by a JSON file. Delegated work keeps its own time, so the loop sets no limit.
pub(crate) fn tool(description: &str, read_only: bool) -> Tool {
    let spec: ToolSpec = serde_json::from_str(description).expect("a shipped tool description");
    Tool { spec, read_only, timeout: Some(Duration::MAX) }
}
