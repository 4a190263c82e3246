//! The spans of a file, which may come in any order, sorted into traces and sessions on disk.

use std::collections::HashMap;
use std::io;

use super::RawSpan;
use super::sessions::add_trace;
use crate::spool::{Place, Spool};
use crate::{Conversation, ImportError, MAX_RECORD_BYTES};

pub(crate) struct Traces {
    spool: Spool,
    traces: HashMap<String, Entry>,
}

struct Entry {
    /// Each span is stored with the place of the one before it.
    last_span: Option<Place>,
    bytes: usize,
    /// When it began, and how many traces the file had before it.
    order: (Option<[u64; 2]>, usize),
    session: Option<String>,
}

impl Traces {
    pub(crate) fn new(spool: Spool) -> Self {
        Self { spool, traces: HashMap::new() }
    }

    pub(crate) fn add(&mut self, span: &RawSpan) -> Result<(), ImportError> {
        let order = (None, self.traces.len());
        let entry = (self.traces.entry(span.trace_id.clone())).or_insert(Entry {
            last_span: None,
            bytes: 0,
            order,
            session: None,
        });
        let place = self.spool.push(&(entry.last_span, span))?;
        entry.last_span = Some(place);
        entry.bytes += place.length;
        entry.order.0 = [entry.order.0, span.times].into_iter().flatten().min();
        entry.session = entry.session.take().or_else(|| span.session());
        match entry.bytes > MAX_RECORD_BYTES {
            true => Err(ImportError::RecordTooLarge { limit: MAX_RECORD_BYTES }),
            false => Ok(()),
        }
    }

    /// A trace is a turn, and the traces of one session are a conversation.
    pub(crate) fn conversations(&self) -> impl Iterator<Item = io::Result<Conversation>> {
        let mut traces: Vec<&Entry> = self.traces.values().collect();
        traces.sort_by_key(|trace| trace.order);
        let (mut places, mut sessions) = (HashMap::new(), Vec::<Vec<&Entry>>::new());
        for trace in traces {
            let next = sessions.len();
            let place = trace.session.as_ref().map_or(next, |id| *places.entry(id).or_insert(next));
            match sessions.get_mut(place) {
                Some(session) => session.push(trace),
                None => sessions.push(vec![trace]),
            }
        }
        sessions.into_iter().filter_map(|traces| self.conversation(&traces).transpose())
    }

    fn conversation(&self, traces: &[&Entry]) -> io::Result<Option<Conversation>> {
        let mut conversation = None;
        for trace in traces {
            let (mut spans, mut next) = (Vec::new(), trace.last_span);
            while let Some(place) = next {
                let (before, span) = self.spool.get(place)?;
                spans.push(span);
                next = before;
            }
            spans.reverse();
            add_trace(&mut conversation, &spans);
        }
        Ok(conversation)
    }
}
