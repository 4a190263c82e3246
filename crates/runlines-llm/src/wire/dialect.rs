//! The choices in which servers of one format differ, and how a refusal changes them.

use crate::Request;
use crate::failure::{Cause, Failure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub(crate) schema_field: bool,
    pub(crate) schema_in_prompt: bool,
    /// The server enforces a schema in Chat Completions only.
    pub(crate) schema_needs_chat: bool,
    /// The model takes tools, or any request, in the Responses format only.
    pub(crate) needs_responses: bool,
    /// `max_completion_tokens` rather than `max_tokens`.
    pub(crate) completion_cap: bool,
    pub(crate) stream_usage: bool,
    pub(crate) encrypted_reasoning: bool,
    /// With tools, each earlier reply must have its `reasoning_content`.
    pub(crate) reasoning_in_every_reply: bool,
    /// Whether signed thinking blocks are sent back. A refusal applies to its own request only.
    pub(crate) bound_reasoning: bool,
    pub(crate) cache_marks: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            schema_field: true,
            schema_in_prompt: false,
            schema_needs_chat: false,
            needs_responses: false,
            completion_cap: false,
            stream_usage: true,
            encrypted_reasoning: false,
            reasoning_in_every_reply: false,
            cache_marks: true,
            bound_reasoning: true,
        }
    }
}

impl Dialect {
    /// Each choice moves one way only, so calls that learn at once cannot undo each other.
    pub(crate) fn merged(self, other: Self) -> Self {
        Self {
            schema_field: self.schema_field && other.schema_field,
            schema_in_prompt: self.schema_in_prompt || other.schema_in_prompt,
            schema_needs_chat: self.schema_needs_chat || other.schema_needs_chat,
            needs_responses: self.needs_responses || other.needs_responses,
            completion_cap: self.completion_cap || other.completion_cap,
            stream_usage: self.stream_usage && other.stream_usage,
            encrypted_reasoning: self.encrypted_reasoning && other.encrypted_reasoning,
            reasoning_in_every_reply: self.reasoning_in_every_reply
                || other.reasoning_in_every_reply,
            cache_marks: self.cache_marks && other.cache_marks,
            bound_reasoning: true,
        }
    }

    /// Another way to ask, if the server refused something that the user did not set.
    /// `may_use_responses` is false if the user's settings need Chat Completions.
    pub(crate) fn avoiding(
        self,
        failure: &Failure,
        request: Request<'_>,
        may_use_responses: bool,
    ) -> Option<Self> {
        let said = failure.what.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
        let about_schema = says(&[
            "response_format",
            "schema",
            "output_config",
            "outputconfig",
            "text.format",
            "structured",
            "grammar",
        ]);
        let mut dialect = self;
        dialect.schema_needs_chat |= failure.cause == Cause::SchemaIgnored;
        dialect.needs_responses |= failure.cause == Cause::NeedsResponses && may_use_responses;
        if about_schema
            && request.output.is_some()
            && matches!(failure.cause, Cause::Invalid | Cause::Unwell)
        {
            (dialect.schema_field, dialect.schema_in_prompt) = (false, true);
        }
        if failure.cause == Cause::Invalid {
            dialect.completion_cap |= says(&["use 'max_completion_tokens'"]);
            dialect.stream_usage &= !says(&["stream_options"]);
            dialect.cache_marks &= !(request.cache.is_some() && says(&["cach"]));
            dialect.encrypted_reasoning &= !says(&["encrypted"]);
            dialect.reasoning_in_every_reply |=
                says(&["reasoning_content"]) && says(&["passed back", "missing"]);
            dialect.bound_reasoning &= !(says(&["signature"]) && says(&["thinking"]));
        }
        (dialect != self).then_some(dialect)
    }
}
