//! From a file to its conversations, one record at a time.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use crate::formats::{self, tau2};
use crate::records::{Record, each_record};
use crate::spans::{self, Traces};
use crate::spool::Spool;
use crate::{Conversation, ImportError, MAX_RECORD_BYTES};

/// Gives each conversation of a JSON or JSON Lines file to `take`. The format is told from the
/// content. Spans wait in a file in `scratch` until all are read.
pub fn read_each(
    file: impl Read,
    scratch: &Path,
    take: impl FnMut(Conversation) -> io::Result<()>,
) -> Result<(), ImportError> {
    read_through(file, Spool::on_disk(scratch)?, take)
}

/// All the conversations of a file that is in memory.
pub fn read(file: impl AsRef<[u8]>) -> Result<Vec<Conversation>, ImportError> {
    let mut conversations = Vec::new();
    read_through(file.as_ref(), Spool::in_memory(), |conversation| {
        conversations.push(conversation);
        Ok(())
    })?;
    Ok(conversations)
}

fn read_through(
    file: impl Read,
    spool: Spool,
    mut take: impl FnMut(Conversation) -> io::Result<()>,
) -> Result<(), ImportError> {
    let (mut traces, mut goals) = (Traces::new(spool), HashMap::new());
    let (mut records, mut is_empty) = (0, true);
    each_record(file, MAX_RECORD_BYTES, &mut |record| {
        let value: Value = match record {
            Record::Span(span) => return traces.add(&span),
            Record::Header(header) => {
                goals.extend(tau2::goals(header));
                return Ok(());
            }
            Record::Whole(value) => value,
        };
        records += 1;
        if let Some(spans) = spans::exported(&value) {
            return spans.iter().try_for_each(|span| traces.add(span));
        }
        let mut conversation = formats::read(&value, records)?;
        let goal = conversation.case.as_ref().and_then(|case| goals.get(case));
        conversation.goal = conversation.goal.or_else(|| goal.cloned());
        is_empty = false;
        Ok(take(conversation)?)
    })?;
    for conversation in traces.conversations() {
        is_empty = false;
        take(conversation?)?;
    }
    if is_empty { Err(ImportError::NoConversation) } else { Ok(()) }
}
