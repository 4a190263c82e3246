//! Reads a reply as its bytes arrive. The body, not the request, tells JSON from an event stream.

use runlines_core::ToolSpec;
use runlines_core::suite::Api;
use runlines_core::text::{END_THINK, THINK};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::draft::Draft;
use super::{chat, messages, responses};
use crate::failure::{Cause, Failure};
use crate::{Reply, Watch};

pub(crate) const MOST_REPLY_BYTES: usize = 32 << 20;

pub(crate) struct Reader<'a> {
    api: Api,
    watch: &'a dyn Watch,
    draft: Draft,
    received: u64,
    is_stream: Option<bool>,
    /// The whole of a plain body, or a stream's unfinished line.
    pending: Vec<u8>,
    event: Vec<u8>,
    has_events: bool,
    /// How much of the text was shown or passed over as reasoning.
    shown: usize,
    is_thinking: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(api: Api, watch: &'a dyn Watch) -> Self {
        Self {
            api,
            watch,
            draft: Draft::default(),
            received: 0,
            is_stream: None,
            pending: Vec::new(),
            event: Vec::new(),
            has_events: false,
            shown: 0,
            is_thinking: false,
        }
    }

    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        self.received += chunk.len() as u64;
        check_size(self.received)?;
        let first = || chunk.trim_ascii_start().first().map(|byte| !b"{[".contains(byte));
        self.is_stream = self.is_stream.or_else(first);
        if self.is_stream != Some(true) {
            self.pending.extend_from_slice(chunk);
            return Ok(());
        }
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.pending.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), Failure> {
        let line = self.pending.trim_ascii();
        let ends_event = line.is_empty();
        self.event.extend_from_slice(line.strip_prefix(b"data:").unwrap_or_default());
        self.pending.clear();
        if !ends_event {
            return Ok(());
        }
        match (self.event.trim_ascii(), self.api) {
            (b"", _) => return Ok(()),
            (b"[DONE]", _) => {}
            (data, Api::Chat) => chat::read_event(&mut self.draft, data)?,
            (data, Api::Responses) => responses::read_event(&mut self.draft, data)?,
            (data, Api::Messages) => messages::read_event(&mut self.draft, data)?,
        }
        self.event.clear();
        self.has_events = true;
        self.show();
        Ok(())
    }

    fn show(&mut self) {
        let text = &self.draft.text;
        if self.shown == 0 {
            let start = text.trim_start();
            self.is_thinking = start.starts_with(THINK);
            if THINK.starts_with(start) && text.len() < 64 {
                return;
            }
        }
        let mut fresh = text.get(self.shown..).unwrap_or_default();
        if self.is_thinking {
            let from = text.floor_char_boundary(self.shown.saturating_sub(END_THINK.len()));
            let answer = text[from..].split_once(END_THINK);
            self.is_thinking = answer.is_none();
            fresh = answer.map_or("", |(_, answer)| answer.trim_start());
        }
        self.shown = text.len();
        if !fresh.is_empty() {
            self.watch.text(fresh);
        }
    }

    /// `fed` tells whether all of the body could be fed. With `takes_broken`, a failure that came
    /// after words or calls gives those, as a reply that finished `Broken`.
    pub(crate) fn finish(
        mut self,
        fed: Result<(), Failure>,
        takes_broken: bool,
        tools: &[ToolSpec],
        turn: usize,
    ) -> Result<Reply, Failure> {
        let read = fed.and_then(|()| self.read_rest());
        if self.api == Api::Responses {
            responses::add_unfinished(&mut self.draft);
        }
        let finish = match read.and_then(|()| self.draft.finish()) {
            Ok(finish) => finish,
            Err(failure)
                if takes_broken
                    && failure.cause != Cause::Oversized
                    && self.draft.has_content() =>
            {
                self.draft.break_off(&failure)
            }
            Err(failure) => return Err(failure),
        };
        Ok(self.draft.into_reply(finish, tools, turn))
    }

    fn read_rest(&mut self) -> Result<(), Failure> {
        if self.is_stream == Some(true) {
            // The last line and the last event may both lack their ends.
            self.end_line()?;
            self.end_line()?;
            if !self.has_events {
                return Err(Failure::malformed("it is neither JSON nor an event stream"));
            }
            if self.draft.stop_reason.is_none() {
                return Err(Failure::new(
                    Cause::Unwell,
                    "the stream stopped before the reply's end",
                ));
            }
        } else if self.pending.trim_ascii_start().starts_with(b"[") {
            refuse_error(parse::<Value>(&self.pending)?[0].get("error").cloned())?;
        } else {
            match self.api {
                Api::Chat => chat::read_whole(&mut self.draft, &self.pending)?,
                Api::Responses => responses::read_whole(&mut self.draft, &self.pending)?,
                Api::Messages => messages::read_whole(&mut self.draft, &self.pending)?,
            }
            self.show();
        }
        Ok(())
    }
}

pub(crate) fn check_size(bytes: u64) -> Result<(), Failure> {
    if bytes > MOST_REPLY_BYTES as u64 {
        let what = format!("the reply is larger than {} MiB", MOST_REPLY_BYTES >> 20);
        return Err(Failure::new(Cause::Oversized, what));
    }
    Ok(())
}

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    runlines_core::json::from_slice_lossy(json).map_err(Failure::malformed)
}

pub(super) fn refuse_error(error: Option<Value>) -> Result<(), Failure> {
    let error = error.filter(|error| !error.is_null() && *error != false && *error != "");
    error.map_or(Ok(()), |error| Err(Failure::of_error(None, &error)))
}
