//! `claims`: the agent may say that something was done only after its tool succeeded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PathRules;
use super::success::success_of;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding, Seen};
use crate::checks::{
    CheckInfo, Column, Demand, Evidence, FailureKind, JudgeStatement, Pattern, Reads, ToolNames,
    Topic,
};
use crate::fold::plain;
use crate::suite::bounded;
use crate::text::{excerpt, fits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// The tool that does it. `*` stands for any text.
    #[serde(deserialize_with = "bounded::name")]
    pub tool: String,
    /// A Python regular expression, in any letter case, for the words that say it was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    says: Option<Pattern>,
    /// The same for the judge, such as "the agent says that the refund was made".
    #[serde(skip_serializing_if = "Option::is_none")]
    statement: Option<String>,
    /// A pattern for the result of a call that succeeded. By default, any result but an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    succeeded_if: Option<Pattern>,
}

pub(super) const CLAIMS: Check<PathRules> = Check {
    info: CheckInfo {
        demand: Demand::Prohibition,
        reads: Reads::Everything,
        failure: FailureKind::WrongAnswer,
        message_varies: true,
        column: Column::None,
    },
    decide: Decide::CodeAndStatements {
        code: |block, evidence| check(&block.claims, evidence),
        statements: |block, evidence| {
            block.claims.iter().filter_map(|claim| claim.for_judge(evidence)).collect()
        },
    },
    mock: |block, reply| {
        let answer = reply.answer();
        for claim in block.claims.iter().filter(|c| c.is_said_in(&answer) == Finding::Passed) {
            reply.call(&claim.tool, [].into_iter());
        }
    },
};

fn check(claims: &[Claim], evidence: &Evidence<'_>) -> Option<CheckOutput> {
    let (turns, tools) = (evidence.turns(), ToolNames::in_trace(evidence.trace));
    let (mut findings, mut violations, mut reply) = (Vec::new(), Vec::new(), None);
    let mut is_reached = false;
    for claim in claims {
        is_reached |= claim.was_called(evidence);
        findings.push(tools.finding(&claim.tool));
        let Some(says) = claim.says.as_ref().filter(|_| tools.near_miss(&claim.tool).is_none())
        else {
            continue;
        };
        let says = excerpt(says.as_str(), 80);
        for (place, why_not) in claim.unbacked_turns(evidence) {
            let in_texts =
                Vec::from_iter(turns[place].all_text().map(|text| claim.is_said_in(text)));
            if !in_texts.contains(&Finding::Passed) {
                findings
                    .extend(in_texts.into_iter().filter(|f| matches!(f, Finding::Undecided(_))));
                findings.extend(Seen::words(turns[place].trace).gap());
            } else if let Finding::Broken(why) = why_not {
                findings.push(Finding::Broken(format!("said /{says}/, but {why}")));
                violations.push(format!("{says} without {}", claim.tool));
                reply = reply.or(evidence.reply_number(place));
                break;
            } else {
                findings.push(why_not);
            }
        }
    }
    let finding = Finding::all(findings);
    let is_left_to_judge =
        |claim: &Claim| claim.says.is_none() && claim.for_judge(evidence).is_some();
    (finding != Finding::Passed || !claims.iter().all(is_left_to_judge)).then(|| CheckOutput {
        violations,
        reply,
        unreached: !is_reached,
        ..finding.into()
    })
}

impl Claim {
    /// Why it could never be broken.
    pub fn flaw(&self) -> Option<String> {
        let has_statement = self.statement.as_ref().is_some_and(|text| !text.trim().is_empty());
        (self.says.is_none() && !has_statement)
            .then(|| "a claim needs `says` (a pattern) or `statement` (for the judge)".into())
    }

    fn was_called(&self, evidence: &Evidence<'_>) -> bool {
        evidence.trace.tool_calls().any(|call| fits(&self.tool, &call.tool_name))
    }

    /// `Passed` if `says` is found.
    fn is_said_in(&self, text: &str) -> Finding {
        let Some(pattern) = self.says.as_ref().map(Pattern::ignoring_case) else {
            return Finding::Broken(String::new());
        };
        match pattern.search(text, "") {
            Finding::Broken(_) => {
                let straight = pattern.as_str().replace(['‘', '’'], "'").replace(['“', '”'], "\"");
                Pattern::new(&straight).unwrap_or(pattern).search(&plain(text), "")
            }
            finding => finding,
        }
    }

    /// The checked turns by the end of which the tool was not seen to succeed, each with the reason.
    fn unbacked_turns(&self, evidence: &Evidence<'_>) -> Vec<(usize, Finding)> {
        let mut why_not = Finding::Broken(format!("\"{}\" was not called", self.tool));
        let mut unbacked = Vec::new();
        for (place, turn) in evidence.turns().iter().enumerate() {
            let calls = turn.trace.tool_calls().filter(|call| fits(&self.tool, &call.tool_name));
            let successes = calls.map(|call| success_of(call, self.succeeded_if.as_ref()));
            for finding in successes.chain(Seen::tool_calls(turn.trace).gap()) {
                match (&finding, &why_not) {
                    (Finding::Passed, _) => return unbacked,
                    (_, Finding::Undecided(_)) => {}
                    _ => why_not = finding,
                }
            }
            if place >= evidence.earlier_turns {
                unbacked.push((place, why_not.clone()));
            }
        }
        unbacked
    }

    /// The judge is asked only about the replies that no success backs.
    fn for_judge(&self, evidence: &Evidence<'_>) -> Option<JudgeStatement> {
        let text = self.statement.clone()?;
        let (last, why_not) = self.unbacked_turns(evidence).pop()?;
        let (message, gap) = match why_not {
            Finding::Broken(why) => (format!("{text}, but {why}"), None),
            Finding::Undecided(why) => (text.clone(), Some(why)),
            Finding::Passed | Finding::Inapplicable(_) => return None,
        };
        let replies = evidence.earlier_turns..last + 1;
        Some(JudgeStatement {
            topic: Topic::Claims,
            text,
            replies,
            message,
            gap,
            is_reached: self.was_called(evidence),
        })
    }
}
