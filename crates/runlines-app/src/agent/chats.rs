use runlines_tools::chats::{ChatStore, DEFAULT_NAMESPACE};

use crate::Failure;

/// The id of the chat that the user named.
pub fn find_chat(store: &ChatStore, named: &str) -> Result<String, Failure> {
    if let Some(chat) = store.get(named)? {
        return Ok(chat.id);
    }
    let is_latest = named == "latest";
    let mut fitting = store.list(DEFAULT_NAMESPACE, if is_latest { 1 } else { usize::MAX }, 0)?;
    fitting.retain(|chat| is_latest || (!named.is_empty() && chat.id.starts_with(named)));
    match &fitting[..] {
        [only] => Ok(only.id.clone()),
        [] if is_latest => Err(Failure::new("no chat was started in this folder yet")),
        [] => Err(Failure::new(format!(
            "there is no chat `{named}`\n`runlines chats list` shows this folder's chats."
        ))),
        many => Err(Failure::new(format!(
            "{} chats begin with `{named}`\nGive more of the id.",
            many.len()
        ))),
    }
}
