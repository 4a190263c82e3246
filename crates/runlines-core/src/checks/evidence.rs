//! What checks look at: one reply, or a whole conversation.

use std::borrow::Cow;

use super::finding::{Finding, Seen};
use crate::Message;
use crate::trace::Trace;

#[derive(Clone, Debug)]
pub struct Evidence<'a> {
    /// All the words of each of the target's replies, in order.
    pub(crate) replies: Vec<Cow<'a, str>>,
    /// The words of the replies that count as the answer.
    answer: Cow<'a, str>,
    /// The closing text of each of those. Rules about the answer's form read these.
    closings: Vec<Cow<'a, str>>,
    pub(crate) trace: &'a Trace,
    pub(crate) baseline: Option<&'a Trace>,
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
    pub(crate) fn all_text(&self) -> impl Iterator<Item = &str> {
        let other = self.trace.other_text.iter().map(String::as_str);
        self.replies.iter().map(AsRef::as_ref).chain(other)
    }

    /// What `rule` finds in a closing text that satisfies it, or else in the first.
    pub(crate) fn in_closing_text(&self, rule: impl Fn(&str) -> Finding) -> Finding {
        let mut findings: Vec<_> = self.closings.iter().map(|text| rule(text)).collect();
        let best = findings.iter().position(|finding| *finding == Finding::Passed);
        findings.swap_remove(best.unwrap_or(0)).if_seen(self.words())
    }

    pub(crate) fn words(&self) -> Seen<'_> {
        Seen::words(self.trace)
    }
}
