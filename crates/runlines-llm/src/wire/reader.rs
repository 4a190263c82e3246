//! Reads a reply as its bytes arrive. The body, not the request, tells JSON from an event stream.

use runlines_core::text::{END_THINK, THINK};
use runlines_core::{ToolSpec, Usage};
use serde_json::Value;

use super::draft::Draft;
use super::format::Format;
use super::json::{parse, refuse_error};
use super::{chat, converse, event_stream, gemini, messages, ollama, responses};
use crate::failure::{Cause, Failure};
use crate::{Reply, Watch};

pub(crate) const MOST_REPLY_BYTES: usize = 32 << 20;

pub(crate) struct Reader<'a> {
    format: Format,
    watch: &'a dyn Watch,
    draft: Draft,
    received: u64,
    is_stream: Option<bool>,
    /// The whole of a plain body, or a stream's unfinished line.
    pending: Vec<u8>,
    /// The unfinished frame of AWS's binary stream, if the reply is one.
    frame: Option<Vec<u8>>,
    event: Vec<u8>,
    event_name: String,
    has_events: bool,
    /// How much of the text was shown or passed over as reasoning.
    shown: usize,
    is_thinking: bool,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(format: Format, watch: &'a dyn Watch) -> Self {
        Self {
            format,
            watch,
            draft: Draft::default(),
            received: 0,
            is_stream: None,
            pending: Vec::new(),
            frame: None,
            event: Vec::new(),
            event_name: String::new(),
            has_events: false,
            shown: 0,
            is_thinking: false,
        }
    }

    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        // A frame begins with its length, and no text begins with a zero.
        if self.received == 0 && chunk.first() == Some(&0) {
            self.frame = Some(Vec::new());
        }
        self.received += chunk.len() as u64;
        check_size(self.received)?;
        let Some(mut frames) = self.frame.take() else { return self.feed_text(chunk) };
        frames.extend_from_slice(chunk);
        let mut rest = frames.as_slice();
        while let Some(event) = event_stream::next_event(&mut rest)? {
            self.feed_text(event.as_bytes())?;
        }
        frames.drain(..frames.len() - rest.len());
        self.frame = Some(frames);
        Ok(())
    }

    fn feed_text(&mut self, chunk: &[u8]) -> Result<(), Failure> {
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
        if let Some(name) = line.strip_prefix(b"event:").filter(|_| self.format == Format::Converse)
        {
            self.event_name = String::from_utf8_lossy(name.trim_ascii()).into_owned();
        }
        self.pending.clear();
        if !ends_event {
            return Ok(());
        }
        let (draft, name) = (&mut self.draft, std::mem::take(&mut self.event_name));
        match (self.event.trim_ascii(), self.format) {
            (b"", _) => return Ok(()),
            (b"[DONE]", _) => {}
            (data, Format::Chat) => chat::read_event(draft, data)?,
            (data, Format::Responses) => responses::read_event(draft, data)?,
            (data, Format::Messages) => messages::read_event(draft, data)?,
            (data, Format::Converse) => converse::read_event(draft, &name, data)?,
            (data, Format::Gemini) => gemini::read(draft, data)?,
            (_, Format::Ollama) => return Err(Failure::malformed("it is not JSON")),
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
        if self.format == Format::Responses {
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

    /// The counts in as much of a reply as can be read, and whether they are the last ones.
    pub(super) fn usage_in(format: Format, body: &[u8]) -> (Option<Usage>, bool) {
        let mut reader = Reader::new(format, &());
        let _ = reader.feed(body).and_then(|()| reader.read_rest());
        (reader.draft.usage, reader.draft.stop_reason.is_some())
    }

    fn read_rest(&mut self) -> Result<(), Failure> {
        if self.frame.as_ref().is_some_and(|frame| !frame.is_empty()) {
            return Err(Failure::malformed("its last frame is not whole"));
        }
        if self.is_stream == Some(true) {
            // The last line and the last event may both lack their ends.
            self.end_line()?;
            self.end_line()?;
            if !self.has_events {
                return Err(Failure::malformed("it is neither JSON nor an event stream"));
            }
            return self.draft.require_end();
        }
        let (draft, body) = (&mut self.draft, self.pending.trim_ascii_start());
        match self.format {
            Format::Gemini => gemini::read(draft, body).and_then(|()| draft.require_end())?,
            _ if body.starts_with(b"[") => {
                refuse_error(parse::<Value>(body)?[0].get("error").cloned())?;
            }
            Format::Chat => chat::read_whole(draft, body)?,
            Format::Responses => responses::read_whole(draft, body)?,
            Format::Messages => messages::read_whole(draft, body)?,
            Format::Converse => converse::read_whole(draft, body)?,
            Format::Ollama => ollama::read(draft, body)?,
        }
        self.show();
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
