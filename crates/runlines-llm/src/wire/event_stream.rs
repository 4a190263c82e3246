//! AWS's binary event stream, and the same events as the text of server-sent events. The text is
//! what is read and stored, so that secrets in it can be hidden.

use aws_smithy_eventstream::frame::{read_message_from, write_message_to};
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::json::parse;
use crate::failure::Failure;

pub const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";
/// InvokeModel's event, which wraps an event of the model's own format in base64.
const CHUNK: &str = "chunk";

/// The text of the whole frames in `bytes`, up to the first one that cannot be read.
pub fn to_text(mut bytes: &[u8]) -> String {
    take_text(&mut bytes)
}

/// The same, taking those frames off `bytes`.
pub fn take_text(bytes: &mut &[u8]) -> String {
    std::iter::from_fn(|| next_event(bytes).ok()?).collect()
}

/// The frames for what [`to_text`] gave.
pub fn from_text(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let events =
        text.split("\n\n").filter_map(|e| e.strip_prefix("event: ")?.split_once("\ndata: "));
    for (name, data) in events {
        let payload = match name {
            CHUNK => json!({"bytes": BASE64_STANDARD.encode(data)}).to_string(),
            _ => data.to_owned(),
        };
        let headers = [
            (":event-type", name),
            (":content-type", "application/json"),
            (":message-type", "event"),
        ];
        let message = headers.into_iter().fold(Message::new(payload), |message, (name, value)| {
            message.add_header(Header::new(name, HeaderValue::String(value.to_owned().into())))
        });
        // It fails only for sizes that no frame which was read can have.
        let _ = write_message_to(&message, &mut bytes);
    }
    bytes
}

/// Takes the first frame off `bytes`. `None` if it is not whole yet.
pub(super) fn next_event(bytes: &mut &[u8]) -> Result<Option<String>, Failure> {
    let length = bytes.first_chunk().map(|length| u32::from_be_bytes(*length) as usize);
    let Some((frame, rest)) = length.and_then(|length| bytes.split_at_checked(length)) else {
        return Ok(None);
    };
    let message = read_message_from(frame).map_err(Failure::malformed)?;
    *bytes = rest;
    let header = |name: &str| {
        let header = message.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(header.value().as_string().ok()?.as_str())
    };
    let payload = String::from_utf8_lossy(message.payload());
    let (name, data) = match header(":event-type") {
        Some(CHUNK) => {
            let wrapped = parse::<Value>(message.payload())?;
            let inner = BASE64_STANDARD.decode(wrapped["bytes"].as_str().unwrap_or_default());
            (CHUNK, String::from_utf8_lossy(&inner.map_err(Failure::malformed)?).into_owned())
        }
        Some(name) => (name, payload.into_owned()),
        None => {
            let kind = header(":exception-type").or(header(":error-code")).unwrap_or("error");
            let said = header(":error-message").unwrap_or(&payload);
            ("error", json!({"error": {"message": format!("{kind}: {said}")}}).to_string())
        }
    };
    let [name, data] = [name, &data].map(|text| text.replace(['\r', '\n'], " "));
    Ok(Some(format!("event: {name}\ndata: {data}\n\n")))
}
