//! A case's `faults` prove something only if they can fire, and did.

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::suite::{Case, ReplaySupport, Suite, Target};

use super::record::TrialRecord;

/// Why a case changes tools in a way that the suite's target does not allow.
pub(crate) fn unsupported_tool_change(suite: &Suite) -> Option<String> {
    let reach = suite.target.facts().replay;
    if reach == ReplaySupport::OwnCalls || matches!(suite.target, Target::Mock | Target::Absent) {
        return None;
    }
    suite.cases.iter().find_map(|case| {
        let why = if !case.mock_tools.is_empty() {
            "`mock_tools`, which needs a `model` target; for a runner or a command, use `faults`"
        } else if case.faults.is_empty() {
            return None;
        } else if reach != ReplaySupport::Captured {
            "`faults`, which needs a `model` target, or a runner or a command with capture"
        } else if case.faults.iter().any(|fault| fault.delay_seconds.is_some()) {
            "a fault with a `delay`, which needs a `model` target, whose tools runlines runs"
        } else {
            return None;
        };
        Some(format!("the case `{}` has {why}", case.id))
    })
}

pub(super) fn never_fired(case: &Case, record: &TrialRecord) -> Option<CheckResult> {
    let calls = || record.answers().flat_map(|answer| answer.trace.tool_calls());
    let fault = case.faults.iter().find(|fault| !calls().any(|call| fault.shows_in(call)))?;
    let why = match calls().any(|call| call.tool_name == fault.tool) {
        true => "no result of that tool was seen on its way to the model",
        false => "no call of that tool was seen",
    };
    let message = format!("the fault of `{}` never fired, because {why}", fault.tool);
    Some(CheckResult::new(Layer::Path, "faults", Status::Error, message))
}
