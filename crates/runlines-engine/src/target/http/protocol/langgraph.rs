//! LangGraph's server. It keeps the history in a thread.

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::exchange::{Exchange, UserInput, events_of, only_agent, text};
use super::langgraph_messages::{Messages, ReadMessages};
use super::reading::Reading;
use super::waiting::Pause;
use crate::target::http::dialogue::random_uuid;
use crate::target::http::transport::{Failure, Transport};
use crate::target::reply_json::{each_of, words_at};

#[derive(Default)]
pub(super) struct LangGraph {
    assistant: String,
    thread_id: Option<String>,
    read: ReadMessages,
}

pub(in crate::target::http) async fn graph_names(
    transport: &Transport<'_>,
) -> Result<Vec<String>, Failure> {
    let request =
        transport.post(transport.url(&["assistants", "search"])?, &json!({"limit": 100}))?;
    let assistants = transport.json(request).await?;
    let mut names: Vec<String> =
        each_of(&assistants).filter_map(|it| Some(it["graph_id"].as_str()?.into())).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

#[async_trait]
impl Exchange for LangGraph {
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        let thread_id = match &self.thread_id {
            Some(id) => id.clone(),
            None => self.start_thread(transport).await?,
        };
        let mut body = transport.with_own_body(json!({
            "assistant_id": self.assistant,
            "input": {"messages": [{"role": "user", "content": input.text}]},
            // `messages-tuple` also shows the model calls that leave nothing in the state.
            "stream_mode": ["values", "messages-tuple", "custom"],
            "stream_subgraphs": true,
            // A run that timed out here must not go on spending.
            "on_disconnect": "cancel",
        }))?;
        if !input.pauses.is_empty() {
            (body["input"], body["command"]) = (Value::Null, json!({"resume": resume(input)?}));
        }
        let url = transport.url(&["threads", &thread_id, "runs", "stream"])?;
        let received = transport.send(transport.post(url, &body)?).await?;
        let events = events_of(transport, received, reading);

        let (mut messages, mut interrupts, mut state) = (Messages::default(), Vec::new(), None);
        for event in &events {
            let (name, data) = (event.name(), &event.document);
            let (kind, is_root) = name.split_once('|').map_or((name, true), |(it, _)| (it, false));
            match kind {
                "values" if data.is_null() && event.data.trim() != "null" => {
                    reading.fail("its stream stopped within an event")
                }
                "values" => {
                    messages.add_state(&data["messages"], is_root, &self.read);
                    interrupts.extend(each_of(&data["__interrupt__"]).filter(|_| is_root));
                    state = Some(data).filter(|_| is_root).or(state);
                }
                "messages" => messages.add_streamed(&data[0]),
                "custom" => reading.custom("custom", data),
                "metadata" | "end" => {}
                _ if event.is_blank() => {}
                _ => reading.unknown("the event", name),
            }
        }
        let Some(state) = state else {
            reading.fail("its stream stopped before the graph's first step");
            return Ok(());
        };
        messages.read(&mut self.read, reading);
        interrupts.iter().for_each(|interrupt| add_pauses(interrupt, reading));
        match &transport.api.target.reply {
            Some(_) if !interrupts.is_empty() => {}
            Some(path) => match words_at(state, path) {
                Some(words) if reading.has_said(&words) => {}
                Some(words) => reading.say("reply", &words),
                None => reading.fail(format!("its state has nothing at `{path}`")),
            },
            None if state["messages"].is_null() && interrupts.is_empty() => {
                reading.fail("its state has no `messages`; set `reply` to the path of the answer");
            }
            None => {}
        }
        Ok(())
    }

    fn session_id(&self) -> Option<&str> {
        self.thread_id.as_deref()
    }
}

impl LangGraph {
    async fn start_thread(&mut self, transport: &Transport<'_>) -> Result<String, Failure> {
        self.assistant = match &transport.api.target.agent {
            Some(name) => name.clone(),
            None => only_agent(graph_names(transport).await?)?,
        };
        let thread =
            transport.json(transport.post(transport.url(&["threads"])?, &json!({}))?).await?;
        let id =
            thread["thread_id"].as_str().ok_or("the new thread has no `thread_id`".to_owned())?;
        Ok(self.thread_id.insert(id.into()).clone())
    }
}

/// LangChain's human-in-the-loop middleware lists the calls that need approval. Any other
/// interrupt asks for input.
fn add_pauses(interrupt: &Value, reading: &mut Reading) {
    let (id, value) = (text(interrupt, "id"), &interrupt["value"]);
    if reading.pauses.iter().any(|pause| pause.id == id) {
        return;
    }
    let requests = value.get("action_requests").or(value.get("actionRequests"));
    let Some(requests) = requests.filter(|requests| requests[0].is_object()) else {
        return reading.pauses.push(Pause {
            id: id.into(),
            question: value.clone(),
            ..Pause::default()
        });
    };
    for request in each_of(requests) {
        let (name, arguments) = (text(request, "name"), &request["args"]);
        let asked = reading.calls.iter().find(|call| {
            let is_taken = reading.pauses.iter().any(|it| it.approves.as_ref() == Some(&call.id));
            call.name == name
                && call.outcome.is_none()
                && !is_taken
                && call.parsed_arguments() == *arguments
        });
        let call_id = asked.map_or_else(random_uuid, |call| call.id.clone());
        reading.call(&call_id, name).arguments = arguments.clone();
        let question = request["description"].clone();
        reading.pauses.push(Pause {
            id: id.into(),
            approves: Some(call_id),
            question,
            ..Pause::default()
        });
    }
}

/// By the id of each interrupt, since a bare `false` would be taken for no answer.
fn resume(input: &UserInput<'_>) -> Result<Value, Failure> {
    let mut answers = Map::new();
    for pause in input.pauses {
        if !pause.is_approval() {
            answers.insert(pause.id.clone(), input.value());
            continue;
        }
        let mut decision = json!({"type": if input.is_approved()? { "approve" } else { "reject" }});
        input.reason().into_iter().for_each(|reason| decision["message"] = reason.into());
        let count = input.pauses.iter().filter(|other| other.id == pause.id).count();
        answers.insert(pause.id.clone(), json!({"decisions": vec![decision; count]}));
    }
    // An old server gives its interrupts no id.
    Ok(answers.remove("").unwrap_or(answers.into()))
}
