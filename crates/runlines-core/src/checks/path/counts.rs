//! How often tools are called.

use serde_json::json;

use super::PathRules;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{Finding, Seen};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Reads, ToolNames};
use crate::text::{counted, fits};

const USUAL_MAX_LOOPS: u32 = 3;

pub(super) const MAX_TOOL_CALLS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Limit,
        reads: Reads::ToolCalls,
        failure: FailureKind::OverBudget,
        message_varies: true,
        column: Column::Text,
    },
    decide: Decide::Code(|block, Evidence { trace, .. }| {
        let (actual, most) = (trace.tool_calls().count(), block.max_tool_calls?);
        let why = || format!("{}, over the limit of {most}", counted(actual, "tool call"));
        let finding = Finding::of(actual <= most, why).passed_if_seen(Seen::tool_calls(trace));
        Some(finding.with(json!({"actual": actual, "max": most})))
    }),
    mock: |_, _| {},
};

pub(super) const MAX_LOOPS: Check<PathRules> = Check {
    info: CheckInfo { failure: FailureKind::Loop, ..MAX_TOOL_CALLS.info },
    decide: Decide::CodeByDefault(|block, Evidence { trace, .. }| {
        let most = block.max_loops.unwrap_or(USUAL_MAX_LOOPS) as usize;
        let loops = trace.tool_names().windows(2).filter(|pair| pair[0] == pair[1]).count();
        let repeats = counted(loops, "repeat");
        let why = || format!("{repeats} of the tool just called, over the limit of {most}");
        let finding = Finding::of(loops <= most, why).if_seen(Seen::tool_calls(trace));
        Some(finding.with(json!({"loops_detected": loops})))
    }),
    mock: |_, _| {},
};

pub(super) const TOOL_CALL_COUNTS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::ToolCalls,
        failure: FailureKind::WrongTool,
        message_varies: false,
        column: Column::Json,
    },
    decide: Decide::Code(|block, Evidence { trace, .. }| {
        let (tools, seen) = (ToolNames::in_trace(trace), Seen::tool_calls(trace));
        let findings = block.tool_call_counts.iter().map(|(tool, &expected)| {
            let actual = trace.tool_calls().filter(|call| fits(tool, &call.tool_name)).count();
            if expected == 0 && actual == 0 {
                return tools.finding(tool).if_seen(seen);
            }
            let why = || format!("called \"{tool}\" {}, not {expected}", counted(actual, "time"));
            let finding = Finding::of(actual == expected, why);
            if actual > expected { finding } else { finding.if_seen(seen) }
        });
        Some(Finding::all(findings).into())
    }),
    mock: |_, _| {},
};
