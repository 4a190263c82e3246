//! A request that another program made, whatever its format.

use runlines_core::{Message, Part, Role};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenRequest {
    pub messages: Vec<Message>,
    /// The names of the tools on offer. A hosted tool without a name goes by its type.
    pub tools: Vec<String>,
    /// Whether the model may choose among tools. A single tool that it must call is only a way to
    /// get structured output.
    pub offers_tools: bool,
}

impl SeenRequest {
    pub(super) fn add(&mut self, role: Role, parts: Vec<Part>) {
        if !parts.is_empty() {
            self.messages.push(Message::new(role, parts));
        }
    }

    pub(super) fn offer(&mut self, tools: Vec<String>, is_forced: bool) {
        self.offers_tools = tools.len() > usize::from(is_forced);
        self.tools = tools;
    }

    /// Most results name only the id of their call. Those without an id come in the calls' order.
    pub(super) fn name_results(&mut self) {
        let mut open: Vec<(String, String)> = Vec::new();
        for part in self.messages.iter_mut().flat_map(|message| &mut message.parts) {
            match part {
                Part::ToolCall(call) => open.push((call.id.clone(), call.name.clone())),
                Part::ToolResult(result) => {
                    let by_id = open.iter().position(|(id, _)| *id == result.call_id);
                    let is_idless = open.first().is_some_and(|(id, _)| id.is_empty());
                    let call = by_id.or(is_idless.then_some(0)).map(|place| open.remove(place));
                    if let Some((_, name)) = call.filter(|_| result.name.is_empty()) {
                        result.name = name;
                    }
                }
                _ => {}
            }
        }
    }
}
