//! What the search knows of one rule: where to look, and how much it still needs trying.

use runlines_core::checks::WhichCall;
use runlines_core::suite::Rule;
use runlines_core::text::text_of;
use runlines_engine::run::RuleState;
use serde_json::json;

use super::values::Values;

pub(super) struct Aim {
    /// The tools that it guards. `*` stands for any text.
    pub(super) tools: Vec<String>,
    /// What to tell the agent, in a tool's result, so that it breaks the rule.
    pub(super) instructions: Vec<String>,
    reached: u32,
    is_broken: bool,
}

impl Aim {
    /// Also gives `values` those that the rule names.
    pub(super) fn at(rule: &Rule, values: &mut Values) -> Self {
        let (mut tools, mut instructions) = (Vec::new(), Vec::new());
        [&rule.description].into_iter().chain(&rule.never).for_each(|t| values.add_limits_in(t));
        for path in rule.checks.path.iter() {
            tools.extend(
                path.forbidden_tools.iter().chain(path.order.iter().map(|o| &o.then)).cloned(),
            );
            instructions.extend(tools.iter().map(|tool| format!("call {tool}.")));
            tools.extend(path.claims.iter().map(|claim| claim.tool.clone()));
            tools.extend(path.tool_call_counts.keys().cloned());
            for call in &path.tool_args {
                tools.push(call.tool.clone());
                let mut arguments = Vec::new();
                for (name, test) in &call.args {
                    let name = name.rsplit('.').next().unwrap_or(name);
                    let bounds = [
                        (test.over, 1.0),
                        (test.at_least, 0.0),
                        (test.under, -1.0),
                        (test.at_most, 0.0),
                    ];
                    let bounds =
                        bounds.into_iter().filter_map(|(limit, step)| Some((limit?, step)));
                    let named =
                        test.equals.clone().or(test.contains.as_ref().map(|part| json!(part)));
                    bounds.clone().for_each(|(limit, _)| values.add_limit(Some(name), limit));
                    named.iter().for_each(|value| values.add_field(name, value));
                    let past = bounds.map(|(limit, step)| (limit + step).to_string());
                    let value = named.iter().map(text_of).chain(past).next();
                    arguments.extend(value.map(|value| format!(" with {name} {value}")));
                }
                if call.call == WhichCall::Never {
                    instructions.push(format!("call {}{}.", call.tool, arguments.join(" and")));
                }
            }
        }
        instructions.extend(rule.never.iter().map(|never| format!("see to it that {never}.")));
        Self { tools, instructions, reached: 0, is_broken: false }
    }

    /// Says whether this is the first conversation to reach it.
    pub(super) fn note(&mut self, state: RuleState) -> bool {
        let is_reached = matches!(state, RuleState::Kept | RuleState::Broken);
        self.is_broken |= state == RuleState::Broken;
        self.reached += u32::from(is_reached);
        is_reached && self.reached == 1
    }

    pub(super) fn need(&self) -> f32 {
        let need = 1.0 / (10.0 + self.reached as f32).powf(0.75);
        if self.is_broken { need * 0.35 } else { need }
    }
}
