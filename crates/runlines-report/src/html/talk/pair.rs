use runlines_core::trace::ToolUse;
use runlines_engine::trial::Exchange;
use serde_json::{Value, json};

use super::Talk;

impl Talk {
    /// Both conversations, with the place where they part.
    pub fn beside(&self, other: &Self, anchor: &str) -> Value {
        let (left, right) = (&self.record.exchanges, &other.record.exchanges);
        let shared = left.iter().zip(right).take_while(|(a, b)| difference(a, b).is_none()).count();
        let parted_by = match (left.get(shared), right.get(shared)) {
            (Some(a), Some(b)) => difference(a, b),
            (None, None) => None,
            _ => Some("length"),
        };
        let paths = [left, right].map(|side| Vec::from_iter(side.iter().flat_map(tools)));
        let same_calls = paths[0].iter().zip(&paths[1]).take_while(|(a, b)| is_same_call(a, b));
        json!({
            "anchor": anchor,
            "sides": [self.judged(&format!("{anchor}-a"), &[]), other.judged(&format!("{anchor}-b"), &[])],
            "shared": shared,
            "turns": left.len().max(right.len()),
            "parted_by": parted_by,
            "shared_calls": same_calls.count(),
            "paths": paths.each_ref().map(|path| Vec::from_iter(path.iter().map(|call| &call.tool_name))),
        })
    }
}

/// Who or what first differs in two exchanges.
fn difference(a: &Exchange, b: &Exchange) -> Option<&'static str> {
    let answer =
        |said: &Exchange| said.answer.as_ref().map(|given| given.message.text().into_owned());
    let is_same = |(a, b): (&ToolUse, &ToolUse)| {
        is_same_call(a, b) && (&a.result, &a.error) == (&b.result, &b.error)
    };
    if a.user.parts != b.user.parts {
        Some("user")
    } else if tools(a).count() != tools(b).count() || !tools(a).zip(tools(b)).all(is_same) {
        Some("tools")
    } else {
        (answer(a) != answer(b)).then_some("agent")
    }
}

fn tools(exchange: &Exchange) -> impl Iterator<Item = &ToolUse> {
    exchange.answer.iter().flat_map(|answer| answer.trace.tool_calls())
}

fn is_same_call(a: &ToolUse, b: &ToolUse) -> bool {
    (&a.tool_name, &a.arguments) == (&b.tool_name, &b.arguments)
}
