//! Google ADK's `api_server`. The server keeps the history in a session.

use async_trait::async_trait;
use runlines_core::text::text_of;
use runlines_core::trace::unfinished;
use serde_json::{Value, json};

use super::exchange::{Exchange, UserInput, events_of, only_agent, text};
use super::reading::{Reading, usage_in};
use super::waiting::{Call, Pause};
use crate::target::http::dialogue::random_uuid;
use crate::target::http::transport::{Failure, Transport};
use crate::target::reply_json::{each_of, is_set};

const CONFIRMATION: &str = "adk_request_confirmation";

#[derive(Default)]
pub(super) struct Adk {
    /// `appName`, `userId` and `sessionId`, once there is a session.
    session: Value,
}

pub(in crate::target::http) async fn app_names(
    transport: &Transport<'_>,
) -> Result<Vec<String>, Failure> {
    let listed = transport.get(transport.url(&["list-apps"])?).await?;
    serde_json::from_value(listed)
        .map_err(|_| "`/list-apps` is not a list of names".to_owned().into())
}

async fn new_session(transport: &Transport<'_>) -> Result<Value, Failure> {
    let app = match &transport.api.target.agent {
        Some(name) => name.clone(),
        None => only_agent(app_names(transport).await?)?,
    };
    // ADK shares state among a user's sessions, so each trial is another user.
    let user = text_of(&transport.with_own_body(json!({"userId": random_uuid()}))?["userId"]);
    let url = transport.url(&["apps", &app, "users", &user, "sessions"])?;
    let created = transport.json(transport.post(url, &json!({}))?).await?;
    let id = created["id"].as_str().ok_or("the new session has no `id`".to_owned())?;
    Ok(json!({"appName": app, "userId": user, "sessionId": id}))
}

#[async_trait]
impl Exchange for Adk {
    async fn exchange(
        &mut self,
        transport: &Transport<'_>,
        input: &UserInput<'_>,
        reading: &mut Reading,
    ) -> Result<(), Failure> {
        if self.session.is_null() {
            self.session = new_session(transport).await?;
        }
        let responses = function_responses(input, reading)?;
        let mut parts: Vec<_> =
            responses.iter().map(|it| json!({"functionResponse": it})).collect();
        if parts.is_empty() {
            parts.push(json!({"text": input.text}));
        }
        let mut body = self.session.clone();
        body["newMessage"] = json!({"role": "user", "parts": parts});
        // Unlike `/run`, this tells the cause of a crash.
        let received = transport.stream(transport.url(&["run_sse"])?, body).await?;
        let events = events_of(transport, received, reading);
        let events: Vec<_> = events.iter().filter(|e| !e.is_blank()).map(|e| &e.document).collect();
        // A whole event repeats the partial ones before it.
        let unrepeated = events
            .iter()
            .rposition(|event| event["partial"] != true && event["content"].is_object());
        let unrepeated = unrepeated.map_or(0, |last| last + 1);
        for (place, event) in events.iter().enumerate() {
            if event["partial"] != true {
                read(event, &place.to_string(), reading);
            } else if place >= unrepeated {
                each_of(&event["content"]["parts"])
                    .for_each(|part| read_part(part, "cut", reading));
            }
        }
        if events[unrepeated..].iter().any(|event| event["partial"] == true) {
            reading.fail("its stream stopped within a reply");
        }
        note_what_was_taken_back(&events[..unrepeated], reading);
        let long_running: Vec<_> =
            events.iter().flat_map(|event| each_of(&event["longRunningToolIds"])).collect();
        reading.ask_for_results(|call| long_running.iter().any(|id| **id == call.id));
        let is_open = |call: &&Call| call.outcome.is_none() && call.refusal.is_none();
        if let Some(call) = reading.calls.iter().find(is_open).filter(|_| reading.pauses.is_empty())
        {
            reading.fail(format!("its stream stopped before the result of `{}`", call.name));
        }
        Ok(())
    }

    fn session_id(&self) -> Option<&str> {
        self.session["sessionId"].as_str()
    }
}

/// The user's answers to the pauses that are function calls.
pub(super) fn function_responses(
    input: &UserInput<'_>,
    reading: &mut Reading,
) -> Result<Vec<Value>, Failure> {
    let mut responses = Vec::new();
    for pause in input.pauses {
        let Some(name) = &pause.answers_tool else { continue };
        let response = match input.value() {
            _ if pause.is_approval() => json!({"confirmed": input.is_approved()?}),
            fields @ Value::Object(_) => fields,
            value => json!({"result": value}),
        };
        if !pause.is_approval() {
            reading.result(&pause.id, name, Ok(response.clone()));
        }
        responses.push(json!({"id": pause.id, "name": name, "response": response}));
    }
    Ok(responses)
}

/// A user saw the partial events, also where the whole event after them says something else.
fn note_what_was_taken_back(events: &[&Value], reading: &mut Reading) {
    for partials in events.split(|event| event["partial"] != true) {
        let parts = || partials.iter().flat_map(|event| each_of(&event["content"]["parts"]));
        let spoken = parts().filter(|part| part["thought"] != true);
        reading.other_text.push(spoken.map(|part| text(part, "text")).collect());
        for name in parts().filter_map(|part| part["functionCall"]["name"].as_str()) {
            if !name.starts_with("adk_") && !reading.calls.iter().any(|call| call.name == name) {
                reading.unknown("what became of the partial call of", name);
            }
        }
    }
}

fn read(event: &Value, text_id: &str, reading: &mut Reading) {
    let error = ["error", "errorMessage", "errorCode"].iter().find(|key| is_set(&event[key]));
    if let Some(key) = error {
        return reading.fail(format!("its run failed: {}", text_of(&event[key])));
    }
    if !event["author"].is_string() {
        return reading.unknown("an event without", "author");
    }
    let parts = || each_of(&event["content"]["parts"]);
    if event["author"] != "user" {
        parts().for_each(|part| read_part(part, text_id, reading));
    }
    unfinished(text(event, "finishReason")).into_iter().for_each(|why| reading.fail(why));
    let grounding = &event["groundingMetadata"];
    for (key, tool) in [("webSearchQueries", "google_search"), ("retrievalQueries", "retrieval")] {
        if is_set(&grounding[key]) {
            let call = reading.call("", tool);
            (call.arguments, call.outcome) =
                (json!({"queries": grounding[key]}), Some(Ok(Value::Null)));
        }
    }
    if let Some(agent) = event["actions"]["transferToAgent"].as_str() {
        reading.hand_off(text(event, "author"), agent);
    }
    let counts = &event["usageMetadata"];
    let is_made_by_adk =
        parts().any(|part| text(&part["functionCall"], "name").starts_with("adk_"));
    if counts.is_object() || event["content"]["role"] == "model" && !is_made_by_adk {
        let paths = ["/promptTokenCount", "/candidatesTokenCount", "/cachedContentTokenCount"];
        let mut usage = usage_in(counts, paths);
        if let (Some(usage), Some(thoughts)) = (&mut usage, counts["thoughtsTokenCount"].as_u64()) {
            usage.output = usage.output.saturating_add(thoughts);
        }
        reading.model_call(text(event, "modelVersion"), usage);
    }
}

fn read_part(part: &Value, text_id: &str, reading: &mut Reading) {
    let members = part.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    for (key, value) in members {
        match key.as_str() {
            "text" if part["thought"] == true => {}
            "text" => reading.say(text_id, &text_of(value)),
            "functionCall" => read_call(value, reading),
            "functionResponse" => read_response(value, reading),
            "executableCode" => reading.call("", "code_execution").arguments = value.clone(),
            "codeExecutionResult" => reading.result("", "code_execution", Ok(value.clone())),
            "inlineData" | "fileData" if text(value, "mimeType").starts_with("image/") => {}
            "thought" | "thoughtSignature" | "partMetadata" => {}
            other => reading.unknown("the part", other),
        }
    }
}

pub(super) fn read_call(call: &Value, reading: &mut Reading) {
    let (id, name, arguments) = (text(call, "id"), text(call, "name"), &call["args"]);
    match name {
        CONFIRMATION if reading.pauses.iter().any(|pause| pause.id == id) => {}
        CONFIRMATION => {
            let original = &arguments["originalFunctionCall"];
            if !reading.calls.iter().any(|call| original["id"] == call.id) {
                read_call(original, reading);
            }
            reading.pauses.push(Pause {
                id: id.into(),
                approves: Some(text(original, "id").into()),
                answers_tool: Some(name.into()),
                ..Pause::default()
            });
        }
        "adk_request_credential" => {
            reading.fail("it asks the user to sign in, which runlines cannot do")
        }
        _ => reading.call(id, name).arguments = arguments.clone(),
    }
}

pub(super) fn read_response(response: &Value, reading: &mut Reading) {
    let (name, result) = (text(response, "name"), &response["response"]);
    let is_error = is_set(&result["error"]) && result.as_object().is_some_and(|all| all.len() == 1);
    let outcome = if is_error { Err(text_of(&result["error"])) } else { Ok(result.clone()) };
    if name != CONFIRMATION {
        reading.result(text(response, "id"), name, outcome);
    }
}
