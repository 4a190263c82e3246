//! Tool names and call ids in the alphabet that every provider accepts.

use std::borrow::Cow;

use runlines_core::ToolSpec;

const LONGEST: usize = 64;

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn plain(name: &str) -> String {
    let lead =
        if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { "" } else { "_" };
    lead.chars().chain(name.chars().map(|c| if is_allowed(c) { c } else { '_' })).collect()
}

fn with_hash(name: &str) -> String {
    let fnv = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:.55}_{:08x}", plain(name), name.bytes().fold(0x811c_9dc5, fnv))
}

pub(super) fn tool_name<'a>(name: &'a str, tools: &[ToolSpec]) -> Cow<'a, str> {
    let sent = plain(name);
    let clashes = || tools.iter().any(|tool| tool.name != name && plain(&tool.name) == sent);
    match sent.len() <= LONGEST {
        true if sent == name => name.into(),
        true if !clashes() => sent.into(),
        _ => with_hash(name).into(),
    }
}

/// A name that no tool has is kept as sent.
pub(super) fn original_name(sent: String, tools: &[ToolSpec]) -> String {
    tools.iter().find(|tool| tool_name(&tool.name, tools) == sent).map_or(sent, |t| t.name.clone())
}

pub(super) fn plain_id(id: &str) -> Cow<'_, str> {
    if !id.is_empty() && id.chars().all(is_allowed) { id.into() } else { with_hash(id).into() }
}
