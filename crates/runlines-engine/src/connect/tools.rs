//! The tools that an agent is known to have.

use std::collections::{BTreeMap, BTreeSet};

use runlines_core::trace::Trace;
use serde_json::Value;

/// The names of each tool's arguments.
pub type Tools = BTreeMap<String, BTreeSet<String>>;

/// Adds the tools that were called in `trace`.
pub fn add_called_tools(tools: &mut Tools, trace: &Trace) {
    for call in trace.tool_calls() {
        let names = call.arguments.as_object().into_iter().flat_map(|arguments| arguments.keys());
        tools.entry(call.tool_name.clone()).or_default().extend(names.cloned());
    }
}

/// Adds the tools that a request to a model declares. In every format a declaration is an object
/// with a `name`, and a JSON schema at most two levels below it.
pub(super) fn add_declared_tools(tools: &mut Tools, request: &Value) {
    let declared = ["tools", "toolConfig"].iter().filter_map(|key| request.get(key));
    let mut open = Vec::from_iter(declared);
    while let Some(value) = open.pop() {
        let Some(name) = value["name"].as_str() else {
            open.extend(children(value));
            continue;
        };
        let mut below = children(value).chain(children(value).flat_map(children));
        let arguments = below.find_map(|schema| schema["properties"].as_object());
        let names = arguments.into_iter().flat_map(|arguments| arguments.keys().cloned());
        tools.entry(name.into()).or_default().extend(names);
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_declaration_is_read_in_every_format() {
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        for request in [
            json!({"tools": [{"type": "function", "function": {"name": "greet", "parameters": schema}}]}),
            json!({"tools": [{"name": "greet", "input_schema": schema}]}),
            json!({"tools": [{"functionDeclarations": [{"name": "greet", "parameters": schema}]}]}),
            json!({"toolConfig": {"tools": [{"toolSpec": {"name": "greet", "inputSchema": {"json": schema}}}]}}),
        ] {
            let mut tools = Tools::new();
            add_declared_tools(&mut tools, &request);
            assert_eq!(json!(tools), json!({"greet": ["name"]}), "{request}");
        }
    }
}
