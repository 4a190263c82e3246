use std::path::PathBuf;

use jiff::Timestamp;
use runlines_app::Failure;
use runlines_app::agent::{find_chat, working_folder};
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::{Message, Part};
use runlines_harness::cut_replies;
use runlines_tools::chats::{ChatStore, DEFAULT_NAMESPACE};

use crate::cli::shared::{print_data, print_note};

pub(super) const USUAL_LIMIT: usize = 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// The chats of this folder, latest first
    List {
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
        limit: usize,
    },
    /// Print a chat
    Show {
        /// Its id, the start of its id, or `latest`
        #[arg(default_value = "latest")]
        chat: String,
        /// Print its messages as JSON
        #[arg(long)]
        json: bool,
    },
    /// The messages that contain all of these words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
        limit: usize,
    },
    /// Copy in the chats of a PyHarness database
    Import {
        #[arg(default_value = "pyharness_sessions.db")]
        file: PathBuf,
    },
    /// Delete a chat
    Delete {
        /// Its id, the start of its id, or `latest`
        chat: String,
    },
}

impl Command {
    pub(super) fn run(self) -> Result<(), Failure> {
        let store = working_folder()?.0.chats()?;
        match self {
            Self::List { limit } => list(&store, limit)?,
            Self::Show { chat, json: true } => {
                crate::cli::compat::print_chat_json(&store, &find_chat(&store, &chat)?)?
            }
            Self::Show { chat, json: false } => show(&store, &find_chat(&store, &chat)?)?,
            Self::Search { words, limit } => search(&store, &words.join(" "), limit)?,
            Self::Import { file } => {
                let done = store.import_pyharness(&file)?;
                let (chats, messages) =
                    (counted(done.chats, "chat"), counted(done.messages, "message"));
                print_data(format_args!(
                    "Imported {chats} with {messages}; {} already here.",
                    done.skipped
                ));
            }
            Self::Delete { chat } => {
                let id = find_chat(&store, &chat)?;
                store.delete(&id)?;
                print_note(format_args!("Deleted {}.", printable(&id)));
            }
        }
        Ok(())
    }
}

fn show(store: &ChatStore, id: &str) -> Result<(), Failure> {
    let cuts = cut_replies(store, id)?;
    for (index, message) in store.messages(id)?.iter().enumerate() {
        lines_of(message).for_each(print_data);
        cuts.get(&index).inspect(|why| print_data(printable(&format!("  ({why})"))));
    }
    Ok(())
}

pub(super) fn short_id(id: &str) -> &str {
    &id[..id.floor_char_boundary(8)]
}

pub(super) fn list(store: &ChatStore, limit: usize) -> Result<(), Failure> {
    let chats = store.list(DEFAULT_NAMESPACE, limit, 0)?;
    if chats.is_empty() {
        print_note("No chat was started in this folder yet.");
    }
    for chat in chats {
        let when =
            Timestamp::from_second(chat.updated_at as i64).unwrap_or_default().strftime("%F %RZ");
        let (size, title) =
            (counted(chat.message_count, "message"), chat.title.unwrap_or_default());
        print_data(printable(&format!(
            "{}  {when}  {size:>12}  {}",
            short_id(&chat.id),
            excerpt(&title, 60)
        )));
    }
    Ok(())
}

pub(super) fn search(store: &ChatStore, words: &str, limit: usize) -> Result<(), Failure> {
    let hits = store.search(words, None, limit)?;
    if hits.is_empty() {
        print_note("No message contains all of these words.");
    }
    for hit in hits {
        print_data(printable(&format!(
            "{}  {:?}: {}",
            short_id(&hit.chat_id),
            hit.role,
            excerpt(&hit.excerpt, 200)
        )));
    }
    Ok(())
}

/// A message as lines that are safe to print.
pub(super) fn lines_of(message: &Message) -> impl Iterator<Item = String> {
    let lines = message.parts.iter().filter_map(|part| match part {
        Part::Text(text) | Part::BesideCall(text) => Some(format!("{:?}: {text}", message.role)),
        Part::Image(media) | Part::Audio(media) => {
            Some(format!("{:?}: [{}]", message.role, media.media_type))
        }
        Part::ToolCall(call) => Some(format!("  → {} {}", call.name, call.arguments)),
        Part::ToolResult(result) => {
            Some(format!("  {} {}", if result.is_error { '✗' } else { '←' }, result.content))
        }
        Part::Reasoning(_) | Part::HostedCall(_) => None,
    });
    lines.map(|line| printable(&line).into())
}
