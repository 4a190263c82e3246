//! A request is stored as an earlier one plus what changed, so a journal grows with what is said,
//! not with its square.

use std::ops::Range;

use runlines_core::is_default;
use serde::{Deserialize, Serialize};

use super::{Entry, Event, ModelCall};

/// The first `head` bytes of the base, then `text`, then the base's last `tail` bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredRequest {
    /// The base's place among the trial's calls.
    #[serde(skip_serializing_if = "is_default")]
    base: usize,
    #[serde(skip_serializing_if = "is_default")]
    head: usize,
    #[serde(skip_serializing_if = "is_default")]
    tail: usize,
    text: String,
}

const BLOCK: usize = 64;

/// The part of `body` that is left without the head and the tail that it shares with `earlier`.
fn changed(earlier: &str, body: &str) -> Range<usize> {
    let (old, new) = (earlier.as_bytes(), body.as_bytes());
    // Whole blocks are compared first, which is many times quicker.
    let blocks = alike(old.chunks_exact(BLOCK), new.chunks_exact(BLOCK)) * BLOCK;
    let head = body.floor_char_boundary(blocks + alike(old[blocks..].iter(), new[blocks..].iter()));
    let tail = alike(old[head..].iter().rev(), new[head..].iter().rev());
    head..body.ceil_char_boundary(body.len() - tail)
}

fn alike<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

impl StoredRequest {
    fn rebuild(&self, earlier: &str) -> String {
        let head = earlier.get(..self.head).unwrap_or_default();
        let tail = earlier.get(earlier.len().saturating_sub(self.tail)..).unwrap_or_default();
        [head, &self.text, tail].concat()
    }
}

/// Each call of a trial with its exact request body.
pub fn rebuild_requests(history: &[Entry]) -> Vec<(&ModelCall, String)> {
    let mut calls: Vec<(&ModelCall, String)> = Vec::new();
    for entry in history {
        if let Event::Called(call) = &entry.event {
            let earlier = calls.get(call.request.base).map_or("", |(_, body)| body);
            calls.push((call, call.request.rebuild(earlier)));
        }
    }
    calls
}

/// The latest request of each line of talk in a trial: an agent may keep several going.
#[derive(Default)]
pub(crate) struct RecentRequests(Vec<(usize, String)>);

impl RecentRequests {
    const KEPT: usize = 8;

    /// Stores `body`, the request of the trial's call number `place`.
    pub(crate) fn store(&mut self, place: usize, body: String) -> StoredRequest {
        let changes = self.0.iter().map(|(_, earlier)| changed(earlier, &body));
        let Some((slot, change)) = changes.enumerate().min_by_key(|(_, change)| change.len())
        else {
            self.0.push((place, body.clone()));
            return StoredRequest { text: body, ..StoredRequest::default() };
        };
        let (base, head, tail) = (self.0[slot].0, change.start, body.len() - change.end);
        let stored = StoredRequest { base, head, tail, text: body[change].to_owned() };
        if (stored.head + stored.tail) * 2 > self.0[slot].1.len() {
            self.0.remove(slot);
        } else if self.0.len() == Self::KEPT {
            self.0.remove(0);
        }
        self.0.push((place, body));
        stored
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn every_request_is_rebuilt_exactly(bodies in prop::collection::vec("(é{40}){0,2}[aéè日春]{0,8}", 1..24)) {
            let mut recent = RecentRequests::default();
            for (place, body) in bodies.iter().enumerate() {
                let stored = recent.store(place, body.clone());
                let earlier = if place == 0 { "" } else { &bodies[stored.base] };
                prop_assert_eq!(&stored.rebuild(earlier), body);
            }
        }
    }

    #[test]
    fn interleaved_talks_store_only_what_is_new() {
        let mut recent = RecentRequests::default();
        for place in 0..200 {
            let line = ["left ", "right"][place % 2].repeat(20 + place / 2);
            let stored = recent.store(place, format!("{{[{line}]}}"));
            assert!(place < 2 || stored.text.len() == 5, "{stored:?}");
        }
    }
}
