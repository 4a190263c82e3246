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
    turns: Vec<TurnEvidence<'a>>,
    /// How many of `turns` only lead up to the replies that are checked.
    pub(crate) earlier_turns: usize,
    /// What the agent may know without being told in the conversation, such as the policy.
    pub(crate) documents: &'a [Cow<'a, str>],
}

/// One exchange, for the checks that compare what was said with what had happened by then.
#[derive(Clone, Debug)]
pub struct TurnEvidence<'a> {
    pub user: Cow<'a, str>,
    pub reply: Cow<'a, str>,
    pub trace: &'a Trace,
}

impl TurnEvidence<'_> {
    /// The reply, and what was seen beside it.
    pub(crate) fn all_text(&self) -> impl Iterator<Item = &str> {
        [&*self.reply].into_iter().chain(self.trace.other_text.iter().map(String::as_str))
    }
}

impl<'a> Evidence<'a> {
    /// The last of `replies` is the answer.
    pub fn of_texts(replies: &[&'a str], trace: &'a Trace) -> Self {
        let answer = Cow::Borrowed(replies.last().copied().unwrap_or_default());
        let replies = replies.iter().copied().map(Cow::Borrowed).collect();
        let (baseline, turns, earlier_turns, documents) = Default::default();
        let closings = vec![answer.clone()];
        Self { replies, closings, answer, trace, baseline, turns, earlier_turns, documents }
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
        Self { replies, answer, closings, ..Self::of_texts(&[], trace) }
    }

    pub fn with_baseline(self, baseline: Option<&'a Trace>) -> Self {
        Self { baseline, ..self }
    }

    /// The whole conversation so far. Its last turns are those of the replies.
    pub fn with_turns(self, turns: Vec<TurnEvidence<'a>>) -> Self {
        Self { earlier_turns: turns.len().saturating_sub(self.replies.len()), turns, ..self }
    }

    pub fn with_documents(self, documents: &'a [Cow<'a, str>]) -> Self {
        Self { documents, ..self }
    }

    /// Without `with_turns`, all is one turn.
    pub(crate) fn turns(&self) -> Cow<'_, [TurnEvidence<'a>]> {
        match self.turns[..] {
            [] => {
                let (user, reply) = ("".into(), self.replies.join("\n").into());
                vec![TurnEvidence { user, reply, trace: self.trace }].into()
            }
            _ => Cow::Borrowed(&self.turns),
        }
    }

    /// The number by which a result names the turn at `place`, unless it is the only one.
    pub(crate) fn reply_number(&self, place: usize) -> Option<u32> {
        (self.turns.len() > 1).then_some(place as u32 + 1)
    }

    pub fn trace(&self) -> &'a Trace {
        self.trace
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
