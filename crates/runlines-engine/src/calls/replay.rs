//! Serving the model replies of an earlier run.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::time::Duration;

use runlines_core::suite::{CaseId, ReplaySupport, Suite, Target};
use runlines_core::text::excerpt;
use runlines_core::{Message, Part};
use runlines_llm::wire::read_request;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::event::{CallKey, Event, ModelCall, Party, rebuild_requests};
use crate::journal::JournalError;
use crate::models_of;
use crate::run::StoredRun;
use crate::trial::Recorder;

const SHOWN_LINES: usize = 12;
const DIFF_TIME: Duration = Duration::from_millis(50);

pub struct Replay {
    run: StoredRun,
    places: HashMap<CaseId, usize>,
}

/// The calls of one recorded trial, each with its request.
#[derive(Default)]
pub(crate) struct Recorded {
    calls: Vec<(ModelCall, String)>,
    places: HashMap<CallKey, usize>,
}

impl Replay {
    pub fn new(run: StoredRun) -> Self {
        let places = run.suite.cases.iter().map(|case| case.id.clone()).zip(0..).collect();
        Self { run, places }
    }

    /// Refuses an agent whose model calls the recording cannot hold, since it would make them again.
    pub(crate) fn check(&self, suite: &Suite) -> Result<(), String> {
        if !is_captured(&suite.target) {
            return Ok(());
        }
        let ids: HashSet<_> = suite.cases.iter().map(|case| &case.id).collect();
        let (mut has_calls, mut went_around) = (false, false);
        for trial in self.run.trials() {
            let is_played = ids.contains(&trial.case.id);
            if has_calls && !is_played {
                continue;
            }
            for entry in self.run.history(trial.id).map_err(|error| error.to_string())? {
                match entry.event {
                    Event::Called(call) => {
                        has_calls |= call.party == Party::Target && call.raw.is_some()
                    }
                    Event::TargetSaid { reported: Some(_), .. } => went_around |= is_played,
                    _ => {}
                }
            }
        }
        let why = match (has_calls, went_around) {
            (true, false) => return Ok(()),
            (true, true) => "the agent reported model calls that did not pass through capture",
            (false, _) => "no model call of the agent passed through capture",
        };
        Err(format!(
            "--replay cannot answer for the agent, since in the recorded run {why}\n\
             Let its SDK take its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, and record \
             again. If the agent calls no model, set `capture: false`, and it runs live."
        ))
    }

    /// The roles whose replies a replay of `suite` serves, and those that it runs live.
    pub fn roles(suite: &Suite) -> [Vec<Party>; 2] {
        let models = models_of(suite).into_iter().filter(|(_, model)| !model.is_fake());
        let captured = is_captured(&suite.target).then_some(Party::Target);
        let mut replayed: Vec<_> =
            captured.into_iter().chain(models.map(|(party, _)| party)).collect();
        replayed.dedup();
        let is_live = suite.target.facts().replay == ReplaySupport::Live;
        [replayed, Vec::from_iter(is_live.then_some(Party::Target))]
    }

    /// The same repeat of the same case. A further repeat has no recording: one reply served
    /// several times would make any agent look stable.
    pub(crate) fn of(&self, recorder: &Recorder) -> Result<Recorded, JournalError> {
        let trial = &recorder.trial;
        let mut trials =
            self.places.get(&trial.case.id).into_iter().flat_map(|&p| self.run.trials_of(p));
        let Some(same) = trials.find(|other| other.repetition == trial.repetition) else {
            return Ok(Recorded::default());
        };
        let history = self.run.history(same.id)?;
        let calls: Vec<_> = rebuild_requests(&history)
            .into_iter()
            .map(|(call, body)| Ok((recorder.restore_call(call)?, body)))
            .collect::<Result<_, JournalError>>()?;
        let places = calls.iter().map(|(call, _)| call.key).zip(0..).collect();
        Ok(Recorded { calls, places })
    }
}

impl Recorded {
    pub(crate) fn find(&self, key: CallKey) -> Option<(&ModelCall, &str)> {
        let (call, body) = self.calls.get(*self.places.get(&key)?)?;
        Some((call, body))
    }

    /// Says how `request`, described as `describe_request` would, differs from the nearest one.
    pub(crate) fn miss(&self, party: Party, request: &str) -> String {
        let of_party = self.calls.iter().filter(|(call, _)| call.party == party);
        let candidates: Vec<_> =
            of_party.map(|(call, body)| describe_request(call, body)).collect();
        let diffs = candidates.iter().map(|recorded| {
            TextDiff::configure().timeout(DIFF_TIME).diff_lines(recorded.as_str(), request)
        });
        let Some(nearest) = diffs.max_by(|a, b| a.ratio().total_cmp(&b.ratio())) else {
            return "this request has no recording: the replayed run has no such call in this \
                    case and repeat"
                .into();
        };
        let changes = nearest.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
        let changes: Vec<_> = changes.take(SHOWN_LINES).map(|c| (c.tag(), c.value())).collect();
        let alike = shared_start(&changes);
        let mut message = "this request has no recording".to_owned();
        message += match changes.is_empty() {
            true => ": its text was recorded, but with other tools or settings, or fewer times",
            false => "; it differs from the nearest one (- recorded, + now):",
        };
        for (tag, line) in changes {
            let from = line.floor_char_boundary(if line.len() > 200 {
                alike.saturating_sub(60)
            } else {
                0
            });
            let cut = if from > 0 { "…" } else { "" };
            let _ = write!(message, "\n{tag} {cut}{}", excerpt(&line[from..], 200));
        }
        message
    }

    /// A captured request as lines to compare.
    pub(crate) fn describe_body(body: &[u8]) -> String {
        let document = serde_json::from_slice::<Value>(body).map(|mut document| {
            document.sort_all_objects();
            format!("{document:#}").replace("\\n", "\n")
        });
        document.unwrap_or_else(|_| String::from_utf8_lossy(body).into_owned())
    }
}

fn is_captured(target: &Target) -> bool {
    target.facts().replay == ReplaySupport::Captured
}

/// How many bytes the first removed line and the first added one begin alike.
fn shared_start(changes: &[(ChangeTag, &str)]) -> usize {
    let first = |tag| changes.iter().find(|(of, _)| *of == tag).map_or("", |(_, line)| line);
    let pairs = first(ChangeTag::Delete).bytes().zip(first(ChangeTag::Insert).bytes());
    pairs.take_while(|(a, b)| a == b).count()
}

fn describe_request(call: &ModelCall, body: &str) -> String {
    use runlines_core::suite::Api;
    if call.raw.is_some() {
        return Recorded::describe_body(body.as_bytes());
    }
    let readings =
        [Api::Chat, Api::Messages, Api::Responses].map(|api| read_request(api, body.as_bytes()));
    let readings = readings.into_iter().flatten().map(|seen| describe_messages(&seen.messages));
    readings.max_by_key(String::len).unwrap_or_default()
}

pub(crate) fn describe_messages(messages: &[Message]) -> String {
    let mut lines = String::new();
    for (role, part) in messages.iter().flat_map(|m| m.parts.iter().map(move |part| (m.role, part)))
    {
        let _ = match part {
            Part::Text(text) => writeln!(lines, "{role:?}: {text}"),
            Part::ToolCall(call) => writeln!(lines, "Call: {}({})", call.name, call.arguments),
            Part::ToolResult(result) => writeln!(lines, "Result: {}", result.content),
            _ => Ok(()),
        };
    }
    lines
}
