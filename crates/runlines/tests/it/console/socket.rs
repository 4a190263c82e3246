use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use crate::support::Serving;

pub(super) struct Socket(pub(super) WebSocket<TcpStream>);

impl Socket {
    pub(super) fn events(serving: &Serving) -> Self {
        Self::open(serving, &format!("/ws/events?token={}", serving.token), &[])
    }

    pub(super) fn open(serving: &Serving, path: &str, headers: &[(&'static str, &str)]) -> Self {
        let mut request = format!("ws://{}{path}", serving.address).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(&serving.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(tungstenite::client(request, stream).unwrap().0)
    }

    pub(super) fn send(&mut self, order: Value) {
        self.0.send(Message::text(order.to_string())).unwrap();
    }

    pub(super) fn say(&mut self, content: impl ToString, chat: &Value) {
        self.send(
            json!({"type": "user_message", "content": content.to_string(), "session_id": chat}),
        );
    }

    /// The chat's snapshot.
    pub(super) fn subscribe(&mut self, chat: &Value) -> Value {
        self.send(json!({"type": "subscribe", "session_id": chat}));
        self.next_of("snapshot")
    }

    pub(super) fn next(&mut self) -> Value {
        serde_json::from_str(self.0.read().unwrap().to_text().unwrap()).unwrap()
    }

    /// The frames up to and with the next of this type.
    pub(super) fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut frames = vec![self.next()];
        while frames.last().unwrap()["type"] != kind {
            frames.push(self.next());
        }
        frames
    }

    /// The data of the next frame of this type.
    pub(super) fn next_of(&mut self, kind: &str) -> Value {
        self.until(kind).pop().unwrap()["data"].take()
    }
}
