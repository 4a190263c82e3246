//! A model server for benchmarks. It prints its URL, and serves until its standard input closes.

mod instance;

use std::error::Error;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

const USAGE: &str =
    "usage: model-server [--port N] [--delay-ms N] [--rate-limit N] [--fail-share X]";

#[derive(Default)]
struct Options {
    port: u16,
    delay: Duration,
    /// Requests a second: a token bucket that contains one second's worth.
    rate_limit: Option<f64>,
    /// Half of these get a 503, and half a closed connection.
    fail_share: f64,
}

struct State {
    requests: u64,
    rate_limited: u64,
    failed: u64,
    first_request_unix: Option<f64>,
    /// How far the token bucket is from full, and since when.
    drawn: (f64, Instant),
    dice: fastrand::Rng,
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = parse_options()?;
    let state = Mutex::new(State::new());
    let server = Server::start_unlogged(options.port, move |seen| {
        state.lock().unwrap_or_else(PoisonError::into_inner).answer(seen, &options)
    })?;
    writeln!(io::stdout(), "{}", server.url())?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

fn parse_options() -> Result<Options, Box<dyn Error>> {
    let mut options = Options::default();
    let mut arguments = std::env::args().skip(1);
    while let Some(flag) = arguments.next() {
        let value = arguments.next().ok_or(USAGE)?;
        match flag.as_str() {
            "--port" => options.port = value.parse()?,
            "--delay-ms" => options.delay = Duration::from_millis(value.parse()?),
            "--rate-limit" => options.rate_limit = Some(value.parse()?),
            "--fail-share" => options.fail_share = value.parse()?,
            _ => return Err(USAGE.into()),
        }
    }
    Ok(options)
}

impl State {
    fn new() -> Self {
        Self {
            requests: 0,
            rate_limited: 0,
            failed: 0,
            first_request_unix: None,
            drawn: (0.0, Instant::now()),
            dice: fastrand::Rng::with_seed(1),
        }
    }

    fn answer(&mut self, seen: &Seen, options: &Options) -> Answer {
        if seen.api.is_none() {
            return self.control(seen);
        }
        self.requests += 1;
        self.first_request_unix.get_or_insert_with(|| {
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
        });
        if options.rate_limit.is_some_and(|limit| !self.take_token(limit)) {
            self.rate_limited += 1;
            return Answer::error(429, "Rate limit reached").header("retry-after", "1");
        }
        if self.dice.f64() < options.fail_share {
            self.failed += 1;
            return if self.dice.bool() { Answer::error(503, "Busy") } else { Answer::dropped() };
        }
        reply_to(seen).after(options.delay)
    }

    fn control(&mut self, seen: &Seen) -> Answer {
        match (seen.method.as_str(), seen.path.trim_start_matches("/v1")) {
            ("GET", "/stats") => {}
            ("POST", "/reset") => *self = Self::new(),
            _ => return Answer::error(404, "No such path"),
        }
        Answer::json(json!({
            "requests": self.requests,
            "answered": self.requests - self.rate_limited - self.failed,
            "rate_limited": self.rate_limited,
            "failed": self.failed,
            "first_request_unix": self.first_request_unix,
        }))
    }

    fn take_token(&mut self, limit: f64) -> bool {
        let now = Instant::now();
        let drawn = (self.drawn.0 - (now - self.drawn.1).as_secs_f64() * limit).max(0.0);
        let allowed = drawn + 1.0 <= limit.max(1.0);
        self.drawn = (drawn + f64::from(allowed), now);
        allowed
    }
}

fn reply_to(seen: &Seen) -> Answer {
    match (seen.schema(), seen.model.as_str()) {
        (Some(schema), _) => Answer::json(instance::instance_of(schema)),
        (None, "observer") => Answer::text(r#"{"decision":"continue","feedback":""}"#),
        // The keys of agent-convo's grader, and of promptfoo's.
        (None, "grader") => {
            Answer::json(json!({"result": "pass", "rationale": "ok", "pass": true, "score": 1}))
        }
        (None, _) => Answer::text(instance::REPLY),
    }
}
