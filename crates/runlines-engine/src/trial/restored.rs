//! A stored case and its events with their secrets filled in again, and what follows where that
//! is not possible.

use std::borrow::Cow;
use std::sync::Arc;

use runlines_core::checks::{CheckResult, Demand, Reads, Status};
use runlines_core::env::{Env, LostSecret, Restorer};
use runlines_core::suite::Case;
use serde::Serialize;

use crate::event::{Entry, Event, ModelCall};
use crate::journal::is_restored;

/// Text of a trial that could not be restored.
#[derive(Clone, Debug)]
pub(crate) struct LostText {
    pub(crate) why: LostSecret,
    pub(crate) in_case: bool,
    in_words: bool,
    in_tool_calls: bool,
}

impl LostText {
    fn new(why: LostSecret) -> Self {
        Self { why, in_case: false, in_words: false, in_tool_calls: false }
    }

    pub(super) fn of_case(why: LostSecret) -> Self {
        Self { in_case: true, ..Self::new(why) }
    }

    /// Notes that `stored` has lost text too.
    pub(super) fn add(lost: &mut Option<Self>, why: LostSecret, stored: &Event, env: &Env) {
        let lost = lost.get_or_insert(Self::new(why));
        if let Event::TargetSaid { message, trace, .. } = stored {
            lost.in_words |= has_lost_text(&(message, &trace.other_text), env);
            let mut calls = trace.tool_calls();
            lost.in_tool_calls |=
                calls.any(|call| has_lost_text(&(&call.tool_name, &call.arguments), env));
        }
    }

    /// A check that read a marker in place of the real text has decided nothing, unless what it
    /// did see breaks a prohibition.
    pub(super) fn withdraw(&self, result: &mut CheckResult) {
        let info = result.info();
        let has_read_it = match info.reads {
            Reads::Usage => false,
            Reads::Answer | Reads::EveryReply => self.in_words,
            Reads::ToolCalls | Reads::GoldenTrace => self.in_tool_calls,
            Reads::Everything => true,
        };
        let stands = result.status == Status::Skip
            || (result.status == Status::Fail && result.is_prohibition());
        if has_read_it && !stands {
            (result.status, result.message) = (Status::Error, self.why.to_string());
            result.may_hide_violation = info.demand == Demand::Mixed;
        }
    }
}

fn has_lost_text(stored: &impl Serialize, env: &Env) -> bool {
    let mut restorer = Restorer::new(env);
    restorer.text(&serde_json::to_string(stored).unwrap_or_default());
    restorer.lost.is_some()
}

/// Its id stays as it is stored. So does its baseline, of which no text is compared.
pub(super) fn real_case(stored: &Arc<Case>, restorer: &mut Restorer<'_>) -> Arc<Case> {
    let without_baseline = match stored.baseline {
        Some(_) => Cow::Owned(Case { baseline: None, ..Case::clone(stored) }),
        None => Cow::Borrowed(&**stored),
    };
    match restored(&*without_baseline, restorer) {
        Some(real) => {
            Case { id: stored.id.clone(), baseline: stored.baseline.clone(), ..real }.into()
        }
        None => Arc::clone(stored),
    }
}

/// `None` if it is real as it is.
pub(super) fn real_entry(stored: &Entry, restorer: &mut Restorer<'_>) -> Option<Entry> {
    let event = match &stored.event {
        Event::Called(call) => Event::Called(real_call(call, restorer)?.into()),
        event if is_restored(event) => restored(event, restorer)?,
        _ => return None,
    };
    Some(Entry { at: stored.at, event })
}

/// Without its request, which is only ever shown.
pub(super) fn real_call(stored: &ModelCall, restorer: &mut Restorer<'_>) -> Option<ModelCall> {
    restored(&ModelCall { request: Default::default(), ..stored.clone() }, restorer)
}

fn restored<T: Serialize + serde::de::DeserializeOwned>(
    stored: &T,
    restorer: &mut Restorer<'_>,
) -> Option<T> {
    restorer.value(stored).unwrap_or_else(|_| {
        restorer.lost.get_or_insert(LostSecret::Unnamed);
        None
    })
}
