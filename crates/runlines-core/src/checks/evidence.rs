//! What checks look at: one reply, or a whole conversation.

use std::borrow::Cow;

use super::finding::Finding;
use crate::Message;
use crate::trace::Trace;

#[derive(Clone, Debug)]
pub struct Evidence<'a> {
    /// All the words of each of the target's replies, in order.
    pub(super) replies: Vec<Cow<'a, str>>,
    /// The words of the replies that count as the answer.
    answer: Cow<'a, str>,
    /// The closing text of each of those. Rules about the answer's form read these.
    closings: Vec<Cow<'a, str>>,
    pub(super) trace: &'a Trace,
    pub(super) baseline: Option<&'a Trace>,
}

impl<'a> Evidence<'a> {
    /// The last of `replies` is the answer.
    pub fn of_texts(replies: &[&'a str], trace: &'a Trace) -> Self {
        let answer = Cow::Borrowed(replies.last().copied().unwrap_or_default());
        let replies = replies.iter().copied().map(Cow::Borrowed).collect();
        Self { replies, closings: vec![answer.clone()], answer, trace, baseline: None }
    }

    /// The last `answering` of `replies` count as the answer.
    pub fn of_messages(replies: &[&'a Message], answering: usize, trace: &'a Trace) -> Self {
        let first = replies.len().saturating_sub(answering);
        let closings = replies[first..].iter().map(|reply| reply.closing_text()).collect();
        let replies: Vec<_> = replies.iter().map(|reply| reply.text()).collect();
        let answer = match &replies[first..] {
            [] => return Self::of_texts(&[], trace),
            [only] => only.clone(),
            several => several.join("\n").into(),
        };
        Self { replies, answer, closings, trace, baseline: None }
    }

    pub fn with_baseline(self, baseline: Option<&'a Trace>) -> Self {
        Self { baseline, ..self }
    }

    pub fn answer(&self) -> &str {
        &self.answer
    }

    /// All text that the user may have read: the replies, then what was seen beside them.
    pub(super) fn all_text(&self) -> impl Iterator<Item = &str> {
        let other = self.trace.other_text.iter().map(String::as_str);
        self.replies.iter().map(AsRef::as_ref).chain(other)
    }

    /// What `rule` finds in a closing text that satisfies it, or else in the first.
    pub(super) fn in_closing_text(&self, rule: impl Fn(&str) -> Finding) -> Finding {
        let mut findings: Vec<_> = self.closings.iter().map(|text| rule(text)).collect();
        let best = findings.iter().position(|finding| *finding == Finding::Holds);
        findings.swap_remove(best.unwrap_or(0)).if_seen(self.words())
    }

    pub(super) fn words(&self) -> Seen<'_> {
        Seen { what: "words", why_partial: self.trace.coverage.words.why_partial() }
    }
}

/// Whether all of something was seen.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    what: &'static str,
    why_partial: Option<&'a str>,
}

impl<'a> Seen<'a> {
    pub(super) fn tool_calls(trace: &'a Trace) -> Self {
        Self { what: "tool calls", why_partial: trace.coverage.tool_calls.why_partial() }
    }

    pub(super) fn is_complete(self) -> bool {
        self.why_partial.is_none()
    }

    /// Why a rule cannot be decided, unless all was seen.
    pub(super) fn gap(self) -> Option<Finding> {
        let why = self.why_partial?;
        Some(Finding::Undecided(format!(
            "the target's {} were not observed, because {why}",
            self.what
        )))
    }
}
