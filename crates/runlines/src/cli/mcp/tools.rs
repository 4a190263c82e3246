use serde::Deserialize;
use serde_json::{Value, json};

use super::allowance::Allowance;
use super::experiments::{BlameTool, ShrinkTool};
use super::job::Job;
use super::reading::{Failures, Transcript};
use super::running::{RunTool, Validate};
use crate::cli::shared::Failure;

pub(super) type Answer = Result<Value, Failure>;

pub(super) fn listed() -> Value {
    serde_json::from_str(include_str!("../../../templates/mcp/tools.json"))
        .expect("the list of tools is JSON")
}

/// `None` if there is no such tool.
pub(super) async fn call(
    name: &str,
    given: &Value,
    allowance: &Allowance,
    job: &Job,
) -> Option<Answer> {
    let none = json!({});
    let given = if given.is_null() { &none } else { given };
    let called = async {
        Ok(Some(match name {
            "validate" => Validate::deserialize(given)?.call()?,
            "run" => RunTool::deserialize(given)?.call(allowance, job).await?,
            "failures" => Failures::deserialize(given)?.call()?,
            "transcript" => Transcript::deserialize(given)?.call()?,
            "blame" => BlameTool::deserialize(given)?.call(allowance, job).await?,
            "shrink" => ShrinkTool::deserialize(given)?.call(allowance, job).await?,
            _ => return Ok(None),
        }))
    };
    called.await.transpose()
}
