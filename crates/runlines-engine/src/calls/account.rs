//! The dollars of `--max-cost`: what is spent, what is reserved for calls in flight, and which call may
//! go next. No I/O, so that one process and a cluster decide alike.
//!
//! A call goes when the most that it is likely to cost fits in what is left. One call at a time may
//! go without that, as the first of its kind or the last of the budget must. So the limit is passed
//! by that one call at most, unless a reply costs more than was reserved for it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What is reserved, as a multiple of the dearest reply so far.
const MARGIN: f64 = 2.0;
/// How many more calls of a kind each reply lets be in flight. A few replies say little about
/// the rest.
const CALLS_PER_REPLY: u64 = 2;
/// After this many lost replies that nothing can price, the limit cannot be kept.
const MOST_UNPRICED_LOSSES: u32 = 3;
/// Ten calls at $0.10 have spent $1, though their sum is a little less.
const ROUNDING: f64 = 1e-9;
/// The kind of a whole turn of a target that makes its own calls.
pub(super) const TURN: u64 = 0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    limit_usd: f64,
    spent_usd: f64,
    has_unpriced: bool,
    unpriced_losses: u32,
    holds: BTreeMap<u64, Hold>,
    kinds: BTreeMap<u64, Replies>,
    /// What was last reserved for a captured call. A turn begins only with room for one.
    captured_usd: f64,
}

/// A call that asks to be sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub id: u64,
    /// Calls of one kind, such as one role's to one model, are expected to cost alike.
    pub kind: u64,
    pub(crate) bytes: u64,
    /// Its size and a long reply at the model's price. 0 if that is not known.
    pub(crate) listed_usd: f64,
    pub(crate) is_captured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Granted,
    Spent,
    Unpriced,
}

/// What became of a call that was admitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Settlement {
    /// `None` for a reply with no price.
    Cost(Option<f64>),
    /// It may have been billed, and for this much at least, but no whole reply says so.
    Lost(f64),
    NotBilled,
    /// The cost of calls that nothing was reserved for.
    Unheld(Option<f64>),
    /// The calls of this turn pass the proxy, and have reservations of their own.
    Captured,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Hold {
    call: Planned,
    usd: f64,
    is_covered: bool,
    /// It keeps further turns from starting, but no call from going. Were turns started freely,
    /// they would wait for their calls with the clock running.
    is_for_turns_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Replies {
    count: u64,
    dearest_usd: f64,
    most_bytes: u64,
}

impl Account {
    pub fn new(limit_usd: f64, spent_usd: f64, has_unpriced: bool) -> Self {
        Self { limit_usd, spent_usd, has_unpriced, ..Self::default() }
    }

    /// Reserves money for `call`, or refuses it. `None` if it must wait for calls in flight.
    pub fn admit(&mut self, call: Planned) -> Option<Admission> {
        let left = self.limit_usd * (1.0 - ROUNDING) - self.spent_usd;
        if left <= 0.0 {
            return Some(Admission::Spent);
        }
        if self.has_unpriced {
            return Some(Admission::Unpriced);
        }
        let is_turn = call.kind == TURN;
        let others = || self.holds.values().filter(|hold| is_turn || !hold.is_for_turns_only);
        let free = left - others().map(|hold| hold.usd).sum::<f64>();
        let alike = others().filter(|hold| hold.call.kind == call.kind).count() as u64;
        let least = if is_turn { self.captured_usd } else { call.listed_usd };
        let usd = self.likely_usd(call).map_or(least, |likely| least.max(MARGIN * likely));
        let replies = self.kinds.get(&call.kind).map_or(0, |replies| replies.count);
        let is_covered = alike < replies.saturating_mul(CALLS_PER_REPLY) && usd <= free;
        if !is_covered && (free <= 0.0 || others().any(|hold| !hold.is_covered)) {
            tracing::debug!(
                usd,
                free,
                in_flight = alike,
                replies,
                "a call waits, so that --max-cost is kept"
            );
            return None;
        }
        if call.is_captured {
            self.captured_usd = usd;
        }
        let usd = usd.min(self.limit_usd);
        self.holds.insert(call.id, Hold { call, usd, is_covered, is_for_turns_only: false });
        Some(Admission::Granted)
    }

    /// A call is settled once: after that nothing is reserved for it.
    pub fn settle(&mut self, id: u64, settlement: Settlement) {
        if let Settlement::Unheld(usd) = settlement {
            self.has_unpriced |= usd.is_none();
            self.spent_usd += usd.unwrap_or(0.0).min(self.limit_usd);
        }
        let Some(hold @ Hold { call, .. }) = self.holds.remove(&id) else { return };
        // A target reports what it likes, and the sums must stay finite.
        let sane = |usd: f64| usd.max(0.0).min(self.limit_usd);
        match settlement {
            Settlement::Cost(Some(usd)) => {
                let replies = self.kinds.entry(call.kind).or_default();
                replies.count += 1;
                replies.dearest_usd = replies.dearest_usd.max(sane(usd));
                replies.most_bytes = replies.most_bytes.max(call.bytes);
                self.spent_usd += sane(usd);
            }
            Settlement::Cost(None) => self.has_unpriced = true,
            Settlement::Lost(least) => {
                let listed = Some(call.listed_usd).filter(|usd| *usd > 0.0);
                let likely = self.likely_usd(call).or(listed);
                self.unpriced_losses += u32::from(likely.is_none());
                self.has_unpriced |= self.unpriced_losses >= MOST_UNPRICED_LOSSES;
                self.spent_usd += sane(likely.unwrap_or(0.0).max(least));
            }
            Settlement::NotBilled | Settlement::Unheld(_) => {}
            Settlement::Captured => {
                self.holds.insert(id, Hold { is_for_turns_only: true, ..hold });
            }
        }
    }

    pub fn is_held(&self, id: u64) -> bool {
        self.holds.contains_key(&id)
    }

    /// The dearest reply of its kind, and more for a request that is larger than any before.
    fn likely_usd(&self, call: Planned) -> Option<f64> {
        let replies = self.kinds.get(&call.kind)?;
        let growth = call.bytes as f64 / replies.most_bytes.max(1) as f64;
        Some(replies.dearest_usd * growth.max(1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(id: u64, kind: u64, bytes: u64) -> Planned {
        Planned { id, kind, bytes, ..Planned::default() }
    }

    #[test]
    fn the_limit_is_reached_and_passed_by_one_call_at_most() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let limit = 0.01 + 50.0 * random.f64();
            let rates = [(); 3].map(|()| 1e-4 + 1e-3 * random.f64());
            let mut account = Account::new(limit, 0.0, false);
            let (mut in_flight, mut spent, mut dearest) = (Vec::new(), 0.0, 0.0_f64);
            for id in 0.. {
                // Requests grow without end, and the cost of equal ones varies by half.
                let (kind, bytes) = (random.usize(..3), 100 + id / 4);
                let usd = rates[kind] * bytes as f64 * (1.0 + random.f64() / 2.0);
                match account.admit(call(id, 1 + kind as u64, bytes)) {
                    Some(Admission::Granted) => {
                        in_flight.push((id, usd));
                        (spent, dearest) = (spent + usd, dearest.max(usd));
                    }
                    Some(_) => break,
                    None => {
                        let (id, usd) = in_flight.swap_remove(random.usize(..in_flight.len()));
                        account.settle(id, Settlement::Cost(Some(usd)));
                    }
                }
            }
            assert!((limit - 1e-6..limit + dearest).contains(&spent), "{seed}: {spent} of {limit}");
        }
    }

    #[test]
    fn calls_in_flight_grow_with_the_replies() {
        let (mut account, mut next) = (Account::new(1e6, 0.0, false), 0);
        let rounds = [(); 5].map(|()| {
            let first = next;
            while account.admit(call(next, 1, 10)).is_some() {
                next += 1;
            }
            (first..next).for_each(|id| account.settle(id, Settlement::Cost(Some(0.01))));
            next - first
        });
        assert_eq!(rounds, [1, 3, 9, 27, 81]);
    }

    #[test]
    fn a_turn_does_not_keep_its_own_calls_waiting() {
        let mut account = Account::new(1.0, 0.0, false);
        assert_eq!(account.admit(call(1, TURN, 0)), Some(Admission::Granted));
        account.settle(1, Settlement::Captured);
        assert_eq!(account.admit(call(2, TURN, 0)), None);
        assert_eq!(account.admit(call(3, 1, 10)), Some(Admission::Granted));
    }

    #[test]
    fn a_lost_reply_is_charged_as_the_dearest_and_losses_without_a_price_end_the_run() {
        let after = |settlements: &[Settlement]| {
            let mut account = Account::new(1.0, 0.0, false);
            for settlement in settlements {
                assert_eq!(account.admit(call(1, 1, 10)), Some(Admission::Granted));
                account.settle(1, *settlement);
            }
            account.admit(call(1, 1, 10))
        };
        let lost = Settlement::Lost(0.0);
        assert_eq!(after(&[Settlement::Cost(Some(0.5)), lost]), Some(Admission::Spent));
        assert_eq!(after(&[lost; 3]), Some(Admission::Unpriced));
    }
}
