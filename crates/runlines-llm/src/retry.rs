//! How long to wait before trying again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use tokio::time::{Instant, sleep_until};

use crate::Watch;

pub(crate) const CANCEL_POLL: Duration = Duration::from_millis(100);

/// The wait after failed attempt number `attempt`, counted from 0: half a second, doubling to
/// eight, less up to a quarter at random.
pub fn backoff(attempt: u32) -> Duration {
    Duration::from_millis(500 << attempt.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// The wait that a reply's headers ask for.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let until = |date| {
        let time = DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    let precise = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    precise.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// Ends early when the call is cancelled.
pub(crate) async fn pause(wait: Duration, watch: &dyn Watch) {
    let end = Instant::now() + wait;
    while Instant::now() < end && !watch.cancelled() {
        sleep_until(end.min(Instant::now() + CANCEL_POLL)).await;
    }
}
