//! `grounded`: the agent says only what it was told or has looked up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Correctness;
use super::identifiers::{Sources, identifiers_in};
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen, quoted};
use crate::checks::{
    CheckInfo, Column, Demand, Evidence, FailureKind, JudgeStatement, Reads, Topic,
};
use crate::text::text_of;
use crate::trace::Trace;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", into = "Value")]
#[schemars(with = "Value", extend("anyOf" = [{"type": "boolean"}, {"const": "identifiers"}]))]
pub enum Grounded {
    #[default]
    Off,
    Identifiers,
    AllFacts,
}

pub(super) const GROUNDED: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Prohibition,
        reads: Reads::Everything,
        failure: FailureKind::WrongAnswer,
        message_varies: true,
        column: Column::None,
    },
    decide: Decide::CodeAndStatements {
        code: |_, evidence| Some(check(evidence)),
        statements: |block, evidence| {
            Vec::from_iter((block.grounded == Grounded::AllFacts).then(|| for_judge(evidence)))
        },
    },
    // The engine makes the mock's own reply a source.
    mock: |_, _| {},
};

fn check(evidence: &Evidence<'_>) -> CheckOutput {
    let mut sources = Sources::default();
    evidence.documents.iter().for_each(|document| sources.add(document));
    let (mut findings, mut invented, mut violations) = (Vec::new(), Vec::new(), Vec::new());
    let (mut gap, mut reply, mut checked) = (None, None, 0);
    for (place, turn) in evidence.turns().iter().enumerate() {
        sources.add(&turn.user);
        turn.trace.system_prompts.iter().for_each(|prompt| sources.add(prompt));
        for call in turn.trace.tool_calls() {
            sources.add(&text_of(&call.result));
            sources.add(call.error.as_deref().unwrap_or_default());
        }
        gap = gap.or_else(|| unseen_sources(turn.trace));
        let texts = turn.all_text().filter(|_| place >= evidence.earlier_turns);
        for found in texts.flat_map(identifiers_in) {
            checked += 1;
            if sources.contain(&found) || invented.contains(&found.text) {
                continue;
            }
            let what = format!("the {} {}", found.kind.name(), quoted([&found.text]));
            findings.push(match &gap {
                Some(gap) => Finding::Undecided(format!("{what} may be from a tool, but {gap}")),
                None => Finding::Broken(format!("{what} is in no message, tool result or policy")),
            });
            if gap.is_none() {
                reply = reply.or(evidence.reply_number(place));
                violations.push(found.kind.name().to_owned());
                invented.push(found.text);
            }
        }
    }
    violations.sort_unstable();
    violations.dedup();
    let finding = Finding::all(findings).passed_if_seen(evidence.words());
    let output = finding.with(json!({"checked": checked, "ungrounded": invented}));
    CheckOutput { violations, reply, unreached: checked == 0, ..output }
}

/// Why a tool may have told the agent something that was not seen.
fn unseen_sources(trace: &Trace) -> Option<String> {
    Seen::tool_calls(trace).why_undecided().or_else(|| {
        let call = trace.tool_calls().find(|call| call.result.is_null() && call.error.is_none())?;
        Some(format!("the result of \"{}\" was not observed", call.tool_name))
    })
}

fn for_judge(evidence: &Evidence<'_>) -> JudgeStatement {
    let turns = evidence.turns();
    JudgeStatement {
        topic: Topic::Grounded,
        text: include_str!("prompts/grounded.md").trim().into(),
        replies: evidence.earlier_turns..turns.len(),
        message: "the agent stated a fact that is in no message, tool result or policy".into(),
        gap: turns.iter().find_map(|turn| unseen_sources(turn.trace)),
        is_reached: true,
    }
}

impl TryFrom<Value> for Grounded {
    type Error = &'static str;

    fn try_from(written: Value) -> Result<Self, Self::Error> {
        match text_of(&written).to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self::AllFacts),
            "false" | "no" | "off" => Ok(Self::Off),
            "identifiers" => Ok(Self::Identifiers),
            _ => Err("expected true, false or `identifiers`"),
        }
    }
}

impl From<Grounded> for Value {
    fn from(grounded: Grounded) -> Self {
        match grounded {
            Grounded::Identifiers => "identifiers".into(),
            other => (other == Grounded::AllFacts).into(),
        }
    }
}
