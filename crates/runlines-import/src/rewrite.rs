//! Changing all that a conversation contains, before any of it is stored.

use std::borrow::Cow;

use runlines_core::env::{Secrets, escape_markers};
use runlines_core::text::rewrite_strings;
use runlines_core::trace::{Span, Trace};
use runlines_core::{Message, Part, ToolCall, ToolResult};
use serde_json::Value;

use crate::{Conversation, Exchange};

pub(crate) trait Rewriter {
    /// The text may itself be JSON.
    fn text(&mut self, text: &mut String);
    fn json(&mut self, json: &mut Value);
}

impl Conversation {
    /// Hides secrets as a run does, and escapes what could be taken for their markers.
    pub fn hide_secrets(&mut self, secrets: &Secrets) {
        self.rewrite(&mut Hider(secrets));
    }

    /// Leaves out images, audio, ids and the names of tools and models.
    pub(crate) fn rewrite(&mut self, with: &mut dyn Rewriter) {
        // No `..`, so that a new field cannot be forgotten.
        let Self {
            case,
            goal,
            system_prompt,
            greeting,
            exchanges,
            unanswered,
            error,
            trial: _,
            verdict: _,
        } = self;
        for Exchange { user, reply, trace } in exchanges {
            message(user, with);
            message(reply, with);
            self::trace(trace, with);
        }
        unanswered.iter_mut().for_each(|said| message(said, with));
        [case, goal, system_prompt, greeting, error]
            .into_iter()
            .flatten()
            .for_each(|text| with.text(text));
    }
}

fn message(message: &mut Message, with: &mut dyn Rewriter) {
    for part in &mut message.parts {
        match part {
            Part::Text(text)
            | Part::BesideCall(text)
            | Part::Reasoning(text)
            | Part::ToolCall(ToolCall { arguments: text, .. })
            | Part::ToolResult(ToolResult { content: text, .. }) => with.text(text),
            Part::HostedCall(hosted) => {
                with.text(&mut hosted.call.arguments);
                hosted.result.iter_mut().for_each(|result| with.text(&mut result.content));
            }
            Part::Image(_) | Part::Audio(_) => {}
        }
    }
    message.echo.iter_mut().for_each(|echo| with.json(echo));
}

fn trace(trace: &mut Trace, with: &mut dyn Rewriter) {
    trace.other_text.iter_mut().chain(&mut trace.target_error).for_each(|text| with.text(text));
    for span in &mut trace.spans {
        let Span {
            name,
            input_data,
            output_data,
            stop_reason,
            tool_calls,
            graph_state,
            metadata,
            attributes,
            ..
        } = span;
        [name].into_iter().chain(stop_reason).for_each(|text| with.text(text));
        for call in tool_calls {
            with.json(&mut call.arguments);
            with.json(&mut call.result);
            call.error.iter_mut().for_each(|text| with.text(text));
        }
        with.json(input_data);
        with.json(output_data);
        for fields in [graph_state, metadata, attributes] {
            let mut json = Value::Object(std::mem::take(fields));
            with.json(&mut json);
            if let Value::Object(rewritten) = json {
                *fields = rewritten;
            }
        }
    }
}

struct Hider<'a>(&'a Secrets);

impl Hider<'_> {
    fn stored<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.0.may_change(text) {
            true => Cow::Owned(self.0.hide(&escape_markers(text)).into_owned()),
            false => Cow::Borrowed(text),
        }
    }
}

impl Rewriter for Hider<'_> {
    fn text(&mut self, text: &mut String) {
        if let Cow::Owned(stored) = self.stored(text) {
            *text = stored;
        }
    }

    fn json(&mut self, json: &mut Value) {
        rewrite_strings(json, &mut |text| self.stored(text));
    }
}
