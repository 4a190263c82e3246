//! A2A 0.3 and 1.0 over JSON-RPC. The server keeps the history in a context.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use runlines_core::Completeness;
use runlines_core::json::from_slice_lossy;
use runlines_core::text::text_of;
use serde_json::{Value, json};

use super::a2a_card::{Interface, find_interface};
use super::adk;
use super::exchange::{Exchange, UserInput, text};
use super::reading::Reading;
use super::waiting::Pause;
use crate::target::http::body::Body;
use crate::target::http::dialogue::random_uuid;
use crate::target::http::transport::{Failure, Transport};
use crate::target::reply_json::each_of;

const NOT_IN_A2A: &str = "A2A has no standard form for them. Have the agent send its spans";
/// Each kind of result, as 1.0 and as 0.3 name it.
const RESULTS: [(&str, &str); 4] = [
    ("task", "task"),
    ("message", "message"),
    ("statusUpdate", "status-update"),
    ("artifactUpdate", "artifact-update"),
];

#[derive(Default)]
pub(super) struct A2a {
    interface: Option<Interface>,
    context_id: Option<String>,
    /// Of a task that waits for input.
    task_id: Option<String>,
    /// A task repeats its earlier messages, and the parts that its artifacts had.
    read_messages: HashSet<String>,
    read_parts: HashMap<String, Vec<Value>>,
}

/// What one turn's results add up to.
#[derive(Default)]
struct Task {
    id: String,
    status: Value,
    /// The agent's messages on the way.
    progress: Vec<Value>,
    /// Its answer, if that is a message and no task.
    message: Option<Value>,
    artifacts: Vec<(String, Vec<Value>)>,
}

#[async_trait]
impl Exchange for A2a {
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        let interface = match &self.interface {
            Some(known) => known.clone(),
            None => self.interface.insert(find_interface(transport).await?).clone(),
        };
        let params = transport.with_own_body(self.params(&interface, input, reading)?)?;
        let method = match (interface.is_current, interface.streams) {
            (true, true) => "SendStreamingMessage",
            (true, false) => "SendMessage",
            (false, true) => "message/stream",
            (false, false) => "message/send",
        };
        let call =
            json!({"jsonrpc": "2.0", "id": random_uuid(), "method": method, "params": params});
        let mut request = transport.post(interface.url, &call)?;
        if interface.is_current && !transport.api.target.has_header("a2a-version") {
            request = request.header("a2a-version", "1.0");
        }
        let received = transport.send(request).await?;
        received.broke.into_iter().for_each(|error| reading.fail(error));
        let responses: Vec<Value> = match received.body {
            Body::Events(events) => {
                events.into_iter().filter(|e| !e.is_blank()).map(|e| e.document).collect()
            }
            Body::Whole(text) => vec![from_slice_lossy(text.as_bytes()).unwrap_or_else(|_| {
                reading.fail(format!("its reply is not JSON: {}", transport.shown(&text)));
                Value::Null
            })],
        };
        let mut task = Task::default();
        responses.iter().for_each(|response| self.apply(response, &mut task, reading));
        self.read_task(task, reading);
        reading.coverage.tool_calls.and(&Completeness::partial(NOT_IN_A2A));
        reading.lacks_usage(NOT_IN_A2A);
        Ok(())
    }

    fn session_id(&self) -> Option<&str> {
        self.context_id.as_deref()
    }
}

impl A2a {
    fn params(
        &self,
        interface: &Interface,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<Value, Failure> {
        let data = |data| json!({"data": data, "metadata": {"adk_type": "function_response"}});
        let mut parts: Vec<_> =
            adk::function_responses(input, reading)?.into_iter().map(data).collect();
        if parts.is_empty() {
            parts.push(json!({"text": input.text}));
        }
        let mut message = json!({"messageId": random_uuid(), "role": "ROLE_USER"});
        let mut params = json!({});
        if !interface.is_current {
            (message["role"], message["kind"]) = ("user".into(), "message".into());
            params["configuration"] = json!({"blocking": true});
            for part in &mut parts {
                part["kind"] = if part["text"].is_string() { "text" } else { "data" }.into();
            }
        }
        message["parts"] = parts.into();
        for (key, id) in [("contextId", &self.context_id), ("taskId", &self.task_id)] {
            id.iter().for_each(|id| message[key] = id.as_str().into());
        }
        interface.tenant.iter().for_each(|tenant| params["tenant"] = tenant.as_str().into());
        params["message"] = message;
        Ok(params)
    }

    fn apply(&mut self, response: &Value, task: &mut Task, reading: &mut Reading) {
        if !response["error"].is_null() {
            let error = &response["error"];
            let why = error["message"].as_str().map_or_else(|| text_of(error), Into::into);
            return reading.fail(format!("it answered with the error {}: {why}", error["code"]));
        }
        let result = &response["result"];
        let known = RESULTS.iter().find_map(|(current, old)| match result["kind"] == *old {
            true => Some((*current, result)),
            false => Some((*current, result.get(current)?)),
        });
        let Some((kind, result)) = known else {
            let first_key = result.as_object().and_then(|members| members.keys().next());
            let kind = result["kind"].as_str().or(first_key.map(String::as_str));
            return reading.unknown("the result", kind.unwrap_or_default());
        };
        result["contextId"].as_str().into_iter().for_each(|id| self.context_id = Some(id.into()));
        let task_id = result[if kind == "task" { "id" } else { "taskId" }].as_str();
        task_id.into_iter().for_each(|id| task.id = id.into());
        match kind {
            "message" => task.progress.extend(task.message.replace(result.clone())),
            "artifactUpdate" => task.add(&result["artifact"], result["append"] == true, reading),
            _ => {
                let earlier = std::mem::replace(&mut task.status, result["status"].clone());
                let messages = each_of(&earlier["message"]).chain(each_of(&result["history"]));
                task.progress.extend(messages.cloned());
                each_of(&result["artifacts"])
                    .for_each(|artifact| task.add(artifact, false, reading));
            }
        }
    }

    fn read_task(&mut self, task: Task, reading: &mut Reading) {
        let state = text(&task.status, "state").to_ascii_lowercase().replace('_', "-");
        let state = state.trim_start_matches("task-state-");
        if self.task_id.as_ref() != Some(&task.id) {
            self.read_parts.clear();
        }
        let last = task.message.as_ref().unwrap_or(&task.status["message"]);
        for message in &task.progress {
            let is_agents = ["agent", "ROLE_AGENT"].contains(&text(message, "role"));
            if is_agents && message != last && self.read_messages.insert(identity(message, &task)) {
                let (words, data) = read_parts(each_of(&message["parts"]), reading);
                reading.other_text.extend([words, data]);
            }
        }
        let mut texts = Vec::new();
        for (id, parts) in &task.artifacts {
            let read = self.read_parts.insert(id.clone(), parts.clone()).unwrap_or_default();
            texts.push(read_parts(parts.strip_prefix(&read[..]).unwrap_or(parts).iter(), reading));
        }
        self.read_messages.insert(identity(last, &task));
        let (closing, closing_data) = read_parts(each_of(&last["parts"]), reading);
        let has_failed = ["failed", "canceled", "cancelled"].contains(&state);
        if !has_failed && !texts.iter().any(|(words, _)| *words == closing) {
            texts.push((closing.clone(), closing_data));
        }
        // Data is the answer only of an agent that says nothing.
        let has_words = texts.iter().any(|(words, _)| !words.is_empty());
        for (place, (words, data)) in texts.into_iter().enumerate() {
            reading.say(&place.to_string(), if has_words { &words } else { &data });
            reading.other_text.push(data);
        }
        self.task_id = (state == "input-required").then_some(task.id);
        match state {
            "input-required" if reading.pauses.is_empty() => {
                reading.pauses.push(Pause { question: closing.into(), ..Pause::default() });
            }
            "input-required" | "completed" | "rejected" => {}
            _ if has_failed => reading.fail(format!("its task has the state `{state}`: {closing}")),
            "auth-required" => {
                reading.fail("it asks the user to sign in, which runlines cannot do")
            }
            _ if task.message.is_some() => {}
            "" => reading.fail("its reply has neither a task nor a message"),
            _ => reading.fail(format!("its reply ended while the task was still `{state}`")),
        }
    }
}

fn identity(message: &Value, task: &Task) -> String {
    format!("{} {} {}", task.id, message["messageId"], message["parts"])
}

impl Task {
    fn add(&mut self, artifact: &Value, appends: bool, reading: &mut Reading) {
        let (id, parts) = (text(artifact, "artifactId"), each_of(&artifact["parts"]).cloned());
        let Some((_, known)) = self.artifacts.iter_mut().find(|(known, _)| known == id) else {
            return self.artifacts.push((id.into(), parts.collect()));
        };
        if !appends {
            // The user may have read what is replaced.
            let replaced = known.drain(..).filter(|part| !is_thought(part));
            reading.other_text.push(replaced.map(|part| text(&part, "text").to_owned()).collect());
        }
        known.extend(parts);
    }
}

fn is_thought(part: &Value) -> bool {
    part["metadata"]["adk_thought"] == true
}

/// The text of `parts`, and their data as text. ADK's tool calls go to `reading`.
fn read_parts<'a>(
    parts: impl Iterator<Item = &'a Value>,
    reading: &mut Reading,
) -> (String, String) {
    let (mut words, mut data) = (String::new(), Vec::new());
    for part in parts.filter(|part| !is_thought(part)) {
        let media_type = part["mediaType"].as_str().unwrap_or(text(&part["file"], "mimeType"));
        match (part["text"].as_str(), &part["data"], text(&part["metadata"], "adk_type")) {
            (Some(piece), ..) => words.push_str(piece),
            (_, call, "function_call") if reading.has_ended(text(call, "id")) => {}
            (_, call, "function_call") => adk::read_call(call, reading),
            (_, response, "function_response") => adk::read_response(response, reading),
            (_, Value::Null, _) if media_type.starts_with("image/") => {}
            (_, Value::Null, _) => reading.unknown("a part of the type", media_type),
            (_, value, _) => data.push(value.to_string()),
        }
    }
    (words, data.join("\n"))
}
