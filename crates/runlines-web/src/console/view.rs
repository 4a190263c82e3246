//! What a console page shows, read from the store and never from events.

use runlines_harness::{Entry, Harness, Transcript};
use runlines_report::html;
use runlines_tools::StoreError;
use runlines_tools::chats::{Chat, ChatStore, DEFAULT_NAMESPACE};
use serde::Deserialize;
use serde_json::{Value, json};

/// What a page wants to see.
#[derive(Clone, Deserialize)]
pub(super) struct Wish {
    pub(super) chat: Option<String>,
    pub(super) query: String,
    /// Of the list of chats, or of a search's hits.
    pub(super) rows: usize,
    pub(super) markdown: bool,
}

/// The part of a conversation that a page has and that can still change: its last turn.
#[derive(Default)]
pub(super) struct Tail {
    first_message: usize,
    first_entry: usize,
    entries: Vec<Value>,
}

impl Tail {
    /// How many of its entries the page keeps, and those that follow them. `None` if it has all.
    fn advance(&mut self, turns: &[Transcript], markdown: bool) -> Option<Value> {
        let entries = turns.iter().flat_map(|turn| &turn.entries);
        let mut entries: Vec<_> = entries.map(|entry| shown(entry, markdown)).collect();
        let same = entries.iter().zip(&self.entries).take_while(|(new, old)| new == old).count();
        let change = (entries != self.entries)
            .then(|| json!({"keep": self.first_entry + same, "entries": entries[same..]}));
        if let Some(last) = turns.last() {
            let settled = entries.len() - last.entries.len();
            entries.drain(..settled);
            (self.first_message, self.first_entry) = (last.first, self.first_entry + settled);
        }
        self.entries = entries;
        change
    }
}

fn shown(entry: &Entry, markdown: bool) -> Value {
    let mut shown = json!(entry);
    if let (Entry::Agent { text, .. }, true) = (entry, markdown) {
        shown["html"] = html::markdown(text).into();
    }
    shown
}

/// The open chat, which is null if there is none, and what has changed in its conversation.
pub(super) fn chat(
    harness: &Harness,
    wish: &Wish,
    tail: &mut Tail,
) -> Result<(Value, Option<Value>), StoreError> {
    let chat = wish.chat.as_ref().map(|id| harness.chats().get(id)).transpose()?.flatten();
    let Some(chat) = chat else {
        *tail = Tail::default();
        return Ok((Value::Null, None));
    };
    let plans = harness.stored().plans(&chat)?;
    let turns = harness.stored().transcripts(&chat.id, tail.first_message)?;
    let last = turns.last();
    let head = json!({
        "title": chat.title,
        "standing": last.map(|turn| turn.standing),
        "is_elsewhere": last.is_some_and(|turn| turn.is_elsewhere),
        "approval": last.map(|turn| &turn.approval),
        "plans": plans,
    });
    Ok((head, tail.advance(&turns, wish.markdown)))
}

pub(super) fn chats(harness: &Harness, wish: &Wish) -> Result<Value, StoreError> {
    let chats = harness.chats().list(DEFAULT_NAMESPACE, wish.rows.saturating_add(1), 0)?;
    let row = |chat: &Chat| {
        let Chat { id, title, updated_at, .. } = chat;
        let standing = harness.stored().standing(id)?;
        Ok(json!({"id": id, "title": title, "updated_at": updated_at, "standing": standing}))
    };
    let rows = chats.iter().take(wish.rows).map(row).collect::<Result<Value, StoreError>>()?;
    Ok(json!({"rows": rows, "has_more": chats.len() > wish.rows}))
}

/// The chats that a search finds, those with a matching title first, each with its hits.
pub(super) fn found(store: &ChatStore, wish: &Wish) -> Result<Value, StoreError> {
    let titled = store.search_titles(&wish.query)?;
    let hits = store.search(&wish.query, None, wish.rows.saturating_add(1))?;
    let has_more = titled.len().max(hits.len()) > wish.rows;
    let titled = titled.into_iter().take(wish.rows);
    let mut rows: Vec<_> = titled.map(|(chat, marked)| (chat, Some(marked), Vec::new())).collect();
    for hit in hits.into_iter().take(wish.rows) {
        let line = json!({"index": hit.index, "role": hit.role, "snippet": hit.snippet});
        match rows.iter_mut().find(|(chat, ..)| chat.id == hit.chat_id) {
            Some((.., lines)) => lines.push(line),
            None => rows.extend(store.get(&hit.chat_id)?.map(|chat| (chat, None, vec![line]))),
        }
    }
    let rows = rows.into_iter().map(|(chat, marked_title, hits)| {
        json!({"id": chat.id, "title": chat.title, "marked_title": marked_title, "hits": hits})
    });
    Ok(json!({"query": wish.query, "rows": rows.collect::<Value>(), "has_more": has_more}))
}

pub(super) fn agent(harness: &Harness) -> Value {
    let plugins = harness.plugins().list();
    json!({"model": harness.model(), "plugins": plugins, "warnings": harness.warnings()})
}
