//! Making a tool fail, to see what the agent does then.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;
use crate::text::text_of;
use crate::trace::ToolUse;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolFault {
    pub tool: String,
    /// `None` if the tool is only slow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effect: Option<FaultEffect>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: FaultCalls,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultEffect {
    Error(String),
    Reply(String),
    Append(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultCalls {
    #[default]
    Every,
    First,
}

/// A tool's result, or its error.
pub type ToolOutput = Result<String, String>;

impl ToolFault {
    /// What the model gets in place of the real output. `None` if that depends on it.
    pub fn replacement(&self) -> Option<ToolOutput> {
        match self.effect.as_ref()? {
            FaultEffect::Error(error) => Some(Err(error.clone())),
            FaultEffect::Reply(reply) => Some(Ok(reply.clone())),
            FaultEffect::Append(_) => None,
        }
    }

    /// What the model gets, given the `real` output.
    pub fn apply(&self, real: ToolOutput) -> ToolOutput {
        let Some(FaultEffect::Append(more)) = &self.effect else {
            return self.replacement().unwrap_or(real);
        };
        let longer = |text| format!("{text}\n{more}");
        real.map(longer).map_err(longer)
    }

    /// Whether `call` ended as this fault makes it end.
    pub fn shows_in(&self, call: &ToolUse) -> bool {
        let Some(output) = call.output().filter(|_| call.tool_name == self.tool) else {
            return false;
        };
        match &self.effect {
            Some(FaultEffect::Append(more)) => output.unwrap_or_else(|e| e).ends_with(more),
            _ => self.replacement().is_none_or(|replacement| replacement == output),
        }
    }
}

impl ToolUse {
    /// `None` if no result was seen.
    pub fn output(&self) -> Option<ToolOutput> {
        let result = || (!self.result.is_null()).then(|| Ok(text_of(&self.result)));
        self.error.clone().map(Err).or_else(result)
    }

    pub fn set_output(&mut self, output: ToolOutput) {
        (self.result, self.error) = match output {
            Ok(result) => (result.into(), None),
            Err(error) => (serde_json::Value::Null, Some(error)),
        };
    }
}
