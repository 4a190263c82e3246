use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use runlines_core::Message;
use runlines_llm::ErrorKind::{Cancelled, Fatal, Refused, Transient};
use runlines_llm::{CallError, Patience, Request, Watch};
use runlines_testkit::{Answer, Server};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn only_passing_faults_are_retried_and_no_message_shows_the_key() {
    let daily = json!([{"error": {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}}]);
    for (answer, kind) in [
        (Answer::error(401, format!("bad key\n{KEY}")), Fatal),
        (Answer::error(404, "no such model"), Fatal),
        (Answer::error(429, json!({"error": {"type": "insufficient_quota"}})), Fatal),
        (Answer::error(429, daily), Fatal),
        (Answer::error(400, "prompt is too long"), Refused),
        (Answer::error(403, "flagged by moderation"), Refused),
        (Answer::error(500, "no").header("x-should-retry", "false"), Refused),
        (Answer::raw(200, "application/json", vec![b' '; 33 << 20]), Refused),
        (Answer::error(429, "You exceeded your current quota"), Transient),
        (Answer::error(529, "overloaded"), Transient),
    ] {
        let server = Server::start(move |_| answer.clone().header("retry-after-ms", "1"));
        let error = hello(&client(&spec(server.url())), 2).await.unwrap_err();
        let attempts = if kind == Transient { 3 } else { 1 };
        assert_eq!((error.kind, server.requests().len()), (kind, attempts), "{error}");
        assert!(!error.message.contains(KEY) && !error.message.contains('\n'), "{error}");
    }
}

#[tokio::test]
async fn an_endpoint_that_only_says_429_ends_every_call() {
    let server = Server::start(|_| Answer::error(429, "slow down").header("retry-after", "0"));
    let client = client(&spec(server.url()));
    for result in join_all((0..50).map(|_| hello(&client, 2))).await {
        assert_eq!(result.unwrap_err().kind, Transient);
    }
}

#[tokio::test]
async fn a_429_between_successes_costs_no_retry() {
    let server = Server::start(|seen| match seen.index {
        1 => Answer::error(429, "slow down"),
        _ => Answer::text("ok"),
    });
    let client = client(&spec(server.url()));
    hello(&client, 0).await.unwrap();
    hello(&client, 0).await.unwrap();
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn every_call_outlasts_a_server_that_fails_one_in_five() {
    let dice = Mutex::new(fastrand::Rng::with_seed(1));
    let server = Server::start(move |_| match dice.lock().unwrap().u8(..10) {
        0 => Answer::dropped(),
        1 => Answer::error(503, "busy").header("retry-after", "0"),
        _ => Answer::text("ok"),
    });
    let client = client(&spec(server.url()));
    assert!(join_all((0..100).map(|_| hello(&client, 8))).await.iter().all(Result::is_ok));
    assert!(server.requests().len() > 110);
}

#[tokio::test]
async fn the_timeout_covers_a_trickling_reply() {
    let server = Server::start(|_| Answer::text("ok").trickle(Duration::from_millis(20)));
    let (client, messages) = (client(&spec(server.url())), [Message::user("hi")]);
    let patience = Patience { timeout: Duration::from_millis(100), max_retries: 0 };
    let error = client.call(Request::new(&messages), patience, &()).await.unwrap_err();
    assert!(error.message.contains("timed out after 100ms"), "{error}");
}

#[tokio::test]
async fn a_stopped_server_is_named_plainly() {
    let url = Server::start(|_| Answer::hang()).url();
    let error = hello(&client(&spec(url)), 0).await.unwrap_err();
    assert!(error.message.contains("nothing has answered there"), "{error}");
}

#[tokio::test]
async fn a_key_follows_no_redirect_to_another_origin() {
    let other = Server::start(|_| Answer::text("ok"));
    let location = other.url() + "/chat/completions";
    let server = Server::start(move |_| Answer::error(307, "moved").header("location", &location));
    assert_eq!(hello(&client(&spec(server.url())), 0).await.unwrap_err().kind, Fatal);
    assert!(other.requests().is_empty());
}

struct CancelOnRetry(AtomicBool);

impl Watch for CancelOnRetry {
    fn retry(&self, _: &CallError, wait: Duration) {
        self.0.store(wait == Duration::from_secs(100), Ordering::Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[tokio::test]
async fn a_retry_is_announced_and_can_be_cancelled() {
    let server = Server::start(|_| Answer::error(503, "busy").header("retry-after", "100"));
    let client = client(&spec(server.url()));
    let call = tokio::spawn(async move {
        client
            .call(Request::new(&[Message::user("hi")]), patience(1), &CancelOnRetry(false.into()))
            .await
    });
    assert_eq!((call.await.unwrap().unwrap_err().kind, server.requests().len()), (Cancelled, 1));
}
