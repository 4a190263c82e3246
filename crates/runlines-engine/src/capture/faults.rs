//! A case's `faults` for an agent that runs its own tools: the proxy changes the results on their
//! way to the model.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use runlines_core::suite::{FaultCalls, ToolFault};
use runlines_core::trace::Trace;
use runlines_core::{Message, ToolResult, locked};
use runlines_llm::wire::{Format, edit_tool_results};

use crate::trial::Recorder;

/// Of one trial.
#[derive(Default)]
pub(crate) struct CapturedFaults(Mutex<State>);

#[derive(Default)]
struct State {
    /// A request that goes on from a stored reply has only the ids of the calls.
    tool_of_call: HashMap<String, String>,
    /// For each `first` fault: the real result that it replaced, and in which turn. The agent keeps
    /// that result in its history, so it is replaced again in every later request.
    first: HashMap<String, (ToolResult, usize)>,
    /// For each tool, the calls of this turn that its fault changed: by id, and by place in the
    /// request where there is no id.
    fired: HashMap<String, HashSet<(String, usize)>>,
}

impl CapturedFaults {
    /// A turn that is tried again starts afresh.
    pub(super) fn begin_turn(&self, recorder: &Recorder) {
        let (mut state, turn) = (locked(&self.0), recorder.record().message_count());
        state.first.retain(|_, (_, fired_in)| *fired_in != turn);
        state.fired.clear();
    }

    pub(super) fn note_reply(&self, reply: &Message, recorder: &Recorder) {
        let calls = reply.tool_calls().filter(|_| !recorder.trial.case.faults.is_empty());
        locked(&self.0).tool_of_call.extend(calls.map(|call| (call.id.clone(), call.name.clone())));
    }

    /// The body that the model gets, if that is not the agent's own.
    pub(super) fn edit(&self, format: Format, body: &[u8], recorder: &Recorder) -> Option<Vec<u8>> {
        let faults = Some(&recorder.trial.case.faults).filter(|faults| !faults.is_empty())?;
        let (record, state) = (recorder.record(), &mut *locked(&self.0));
        let (mut place, mut done) = (0, HashSet::new());
        edit_tool_results(format, body, |result, is_new| {
            place += 1;
            let by_id = || state.tool_of_call.get(&result.call_id);
            let tool = Some(&result.name).filter(|name| !name.is_empty()).or_else(by_id)?;
            let fault = faults.iter().find(|fault| fault.tool == *tool)?;
            if fault.calls == FaultCalls::First {
                let mut earlier = record.answers().flat_map(|answer| answer.trace.tool_calls());
                if is_new && !earlier.any(|call| fault.shows_in(call)) {
                    let first = (result.clone(), record.message_count());
                    state.first.entry(fault.tool.clone()).or_insert(first);
                }
                let is_first = state.first.get(&fault.tool)?.0 == *result;
                (is_first && done.insert(&fault.tool)).then_some(())?;
            }
            if is_new {
                let call =
                    (result.call_id.clone(), if result.call_id.is_empty() { place } else { 0 });
                state.fired.entry(fault.tool.clone()).or_default().insert(call);
            }
            let real = result.content.clone();
            Some(fault.apply(if result.is_error { Err(real) } else { Ok(real) }))
        })
    }

    /// Makes the turn's trace show what the model got, whatever the agent says that its tools gave.
    pub(crate) fn show_in(&self, trace: &mut Trace, faults: &[ToolFault]) {
        let fired = std::mem::take(&mut locked(&self.0).fired);
        for fault in faults {
            let calls = trace.spans.iter_mut().flat_map(|span| &mut span.tool_calls);
            let count = fired.get(&fault.tool).map_or(0, HashSet::len);
            for call in calls.filter(|call| call.tool_name == fault.tool).take(count) {
                if !fault.shows_in(call) {
                    call.set_output(fault.apply(call.output().unwrap_or(Ok(String::new()))));
                }
            }
        }
    }
}
