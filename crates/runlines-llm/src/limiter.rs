//! Paces the requests to one endpoint.
//!
//! Nothing is paced until the first 429. From then on each request that had to wait raises the rate
//! a little and each 429 lowers it more, so the rate settles just above the server's limit, whatever
//! way the server counts.

use std::collections::{BTreeSet, VecDeque};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::Watch;
use crate::retry::{CANCEL_POLL, pause};

/// Requests a second.
const SLOWEST: f64 = 1.0;
const SLOWDOWN: f64 = 0.85;
/// The rate never falls below what the server accepted over this time.
const MEMORY: Duration = Duration::from_millis(1500);
/// A little over the minute that providers count their limits in.
const ALIVE_FOR: Duration = Duration::from_secs(65);
/// Makes up for timers that fire late.
const SLACK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Limiter {
    state: Mutex<State>,
    /// First come, first served.
    queue: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    rate: Option<f64>,
    next_slot: Option<Instant>,
    /// Requests sent since the last 429 to a paced one.
    clean: Option<u32>,
    least_gap: Duration,
    last_sent: Option<Instant>,
    sent: u64,
    in_flight: BTreeSet<u64>,
    /// Recent requests that got no 429.
    accepted: VecDeque<(u64, Instant)>,
    last_success: Option<Instant>,
}

/// Leave to send one request.
pub(crate) struct Ticket<'a> {
    limiter: &'a Limiter,
    number: u64,
    rate: Option<f64>,
}

impl Limiter {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lowest cap applies.
    pub(crate) fn cap(&self, requests_per_minute: u32) {
        let mut state = self.state();
        state.least_gap = state.least_gap.max(Duration::from_secs(60) / requests_per_minute.max(1));
    }

    pub(crate) fn has_answered(&self) -> bool {
        self.state().last_success.is_some()
    }

    /// `None` when the call is cancelled.
    pub(crate) async fn admit(&self, watch: &dyn Watch) -> Option<Ticket<'_>> {
        let (is_paced, gap) = {
            let state = self.state();
            (state.rate.is_some() || !state.least_gap.is_zero(), state.least_gap)
        };
        let _turn = if is_paced { Some(self.turn(watch).await?) } else { None };
        // Within the turn, so that a process never has more than one booking.
        if !gap.is_zero()
            && let Some(booking) = watch.book(gap)
        {
            pause(booking.await, watch).await;
        }
        let mut waited = false;
        while !watch.cancelled() {
            let taken = self.state().take_slot(Instant::now(), waited);
            match taken {
                Ok((number, rate)) => return Some(Ticket { limiter: self, number, rate }),
                Err(wait) => sleep(wait.min(CANCEL_POLL)).await,
            }
            waited = true;
        }
        None
    }

    async fn turn(&self, watch: &dyn Watch) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        let mut place = pin!(self.queue.lock());
        while !watch.cancelled() {
            if let Ok(turn) = timeout(CANCEL_POLL, &mut place).await {
                return Some(turn);
            }
        }
        None
    }
}

impl State {
    fn take_slot(&mut self, now: Instant, waited: bool) -> Result<(u64, Option<f64>), Duration> {
        let due = self.next_slot.max(self.last_sent.map(|sent| sent + self.least_gap));
        if let Some(due) = due.filter(|due| *due > now) {
            return Err(due - now);
        }
        if let Some(rate) = self.rate {
            let slot = self.next_slot.filter(|slot| now - *slot < SLACK).unwrap_or(now);
            self.next_slot = Some(slot + Duration::from_secs_f64(1.0 / rate));
            let step = match self.clean {
                None => (rate * 0.5).min(3.0),
                Some(0..8) => (rate * 0.02).min(1.0),
                Some(_) => (rate * 0.25).min(1.0),
            };
            self.rate = Some(if waited { rate + step } else { rate });
            self.clean = self.clean.map(|clean| clean.saturating_add(1));
        }
        self.forget_old(now);
        self.sent += 1;
        self.last_sent = Some(now);
        self.in_flight.insert(self.sent);
        self.accepted.push_back((self.sent, now));
        Ok((self.sent, self.rate))
    }

    fn forget_old(&mut self, now: Instant) {
        while self.accepted.pop_front_if(|(_, sent)| now - *sent > MEMORY).is_some() {}
    }
}

impl Ticket<'_> {
    pub(crate) fn succeeded(self) {
        self.limiter.state().last_success = Some(Instant::now());
    }

    /// Reports a 429, and says whether the endpoint still serves other requests.
    pub(crate) fn limited(self) -> bool {
        let now = Instant::now();
        let mut state = self.limiter.state();
        if let Ok(place) = state.accepted.binary_search_by_key(&self.number, |entry| entry.0) {
            state.accepted.remove(place);
        }
        state.forget_old(now);
        let is_serving = state.last_success.is_some_and(|time| now - time < ALIVE_FOR)
            || state.in_flight.first().is_some_and(|oldest| *oldest < self.number);
        if !is_serving {
            // Pacing would only make every caller wait longer for its error.
            (state.rate, state.next_slot, state.clean) = (None, None, None);
            return false;
        }
        let floor = (state.accepted.len() as f64 / MEMORY.as_secs_f64()).max(SLOWEST);
        state.rate = Some(match (state.rate, self.rate) {
            (Some(rate), Some(when_sent)) => {
                state.clean = Some(0);
                (rate * SLOWDOWN).max(floor).max(when_sent / 2.0).min(rate)
            }
            _ => floor,
        });
        true
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.limiter.state().in_flight.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::backoff;

    const LIMIT: f64 = 50.0;
    const LATENCY: Duration = Duration::from_millis(200);

    /// Says whether a request that arrives at this second is served.
    type Server = Box<dyn FnMut(f64) -> bool>;

    fn bucket(size: f64) -> Server {
        let (mut tokens, mut last) = (size, 0.0);
        Box::new(move |now| {
            (tokens, last) = ((tokens + (now - last) * LIMIT).min(size), now);
            let is_served = tokens >= 1.0;
            tokens -= f64::from(is_served);
            is_served
        })
    }

    fn window() -> Server {
        let (mut second, mut count) = (0.0, 0.0);
        Box::new(move |now| {
            (second, count) = (now.floor(), if now.floor() == second { count + 1.0 } else { 1.0 });
            count <= LIMIT
        })
    }

    /// The time that 1,000 calls take, over the ideal.
    async fn slowness(server: Server, callers: usize, hint: Option<Duration>) -> f64 {
        let (limiter, server, start) = (Limiter::default(), Mutex::new(server), Instant::now());
        let caller = || async {
            for _ in 0..1000 / callers {
                for turned_away in 0.. {
                    let ticket = limiter.admit(&()).await.unwrap();
                    if server.lock().unwrap()(start.elapsed().as_secs_f64()) {
                        sleep(LATENCY).await;
                        ticket.succeeded();
                        break;
                    }
                    sleep(Duration::from_millis(2)).await;
                    assert!(ticket.limited() && turned_away < 12);
                    sleep(hint.unwrap_or(backoff(turned_away) / 8)).await;
                }
            }
        };
        join_all((0..callers).map(|_| caller())).await;
        start.elapsed().as_secs_f64() / (1000.0 / LIMIT)
    }

    #[tokio::test(start_paused = true)]
    async fn callers_keep_a_limited_server_busy() {
        fastrand::seed(1);
        for callers in [100, 500] {
            for hint in [None, Some(Duration::from_secs(1))] {
                for (kind, server) in
                    [("bucket", bucket(LIMIT)), ("small", bucket(5.0)), ("window", window())]
                {
                    let slowness = slowness(server, callers, hint).await;
                    println!("{kind}, {callers} callers, {hint:?}: {slowness:.3}");
                    assert!(slowness < 1.25);
                }
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_set_rate_is_kept() {
        let (limiter, start) = (Limiter::default(), Instant::now());
        limiter.cap(30);
        join_all((0..11).map(|_| limiter.admit(&()))).await;
        assert_eq!(start.elapsed().as_secs(), 20);
    }
}
