//! Claude's thinking blocks are signed together with all that came before them. Once that has
//! changed, the provider refuses them.

use runlines_core::Message;
use serde_json::Value;

/// Leaves the reasoning that other providers want back.
pub fn drop_bound_reasoning(message: &mut Message) {
    let Some(Value::Object(echo)) = &mut message.echo else { return };
    echo.remove("messages");
    echo.remove("converse");
    if let Some(Value::Object(chat)) = echo.get_mut("chat") {
        chat.remove("thinking_blocks");
        if let Some(Value::Array(details)) = chat.get_mut("reasoning_details") {
            details.retain(|d| !d["format"].as_str().is_some_and(|f| f.starts_with("anthropic")));
        }
    }
}
