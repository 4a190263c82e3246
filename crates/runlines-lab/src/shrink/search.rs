//! The search for the parts of a conversation that a failure needs, when it may show only some of
//! the time.
//!
//! One failed replay keeps a cut, and only the result must meet the standard. If it does not, the
//! search starts again and every cut must. A cut that is given up by mistake only leaves more for
//! the last sweep, which repeats each cut as often as the agent's flakiness needs.

use std::collections::HashMap;
use std::ops::Range;

use super::flakiness::Flakiness;
use crate::LabError;

/// Removing two parts at once is tried up to this many, since it takes their square in replays.
const MOST_FOR_PAIRS: usize = 8;

/// The accepted chance of giving up a cut that does fail: in the search, in the last sweep, and
/// for a pair of parts.
const SEARCH_RISK: f64 = 0.25;
const LAST_RISK: f64 = 0.002;
const PAIR_RISK: f64 = 1.0;

/// A sentence: the place of its message, and its place in that.
pub(super) type Piece = (usize, usize);

/// A talk fails if `need` of `of` replays do.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    pub need: u32,
    pub of: u32,
}

impl Default for Standard {
    /// A failure that shows 70% of the time is then missed once in 90 tries.
    fn default() -> Self {
        Self { need: 2, of: 6 }
    }
}

impl Standard {
    /// The replays of a result, which the search has not played.
    pub(super) fn new_samples(self) -> Range<u32> {
        self.of + 1..2 * self.of + 1
    }
}

/// A replay that was played before costs nothing.
pub(super) trait Oracle {
    /// Whether each of these replays fails. Each starts at the first message.
    async fn replay(&self, talk: &[Piece], samples: Range<u32>) -> Result<Vec<bool>, LabError>;

    /// Whether one replay fails. It may take its first turns from an earlier replay.
    async fn quick_replay(&self, talk: &[Piece], sample: u32) -> Result<bool, LabError>;
}

pub(super) struct Search<O> {
    pub(super) oracle: O,
    pub(super) standard: Standard,
    /// The shortest talk so far that fails.
    pub(super) best: Vec<Piece>,
    /// Messages that stay as they are.
    pub(super) kept: Vec<usize>,
    /// A message of which only sentences may be left out.
    pub(super) shortened_only: Option<usize>,
    /// Whether every cut must meet the standard.
    pub(super) is_strict: bool,
    /// Whether each replay failed.
    seen: HashMap<(Vec<Piece>, u32), bool>,
}

impl<O: Oracle> Search<O> {
    pub(super) fn new(oracle: O, standard: Standard, best: Vec<Piece>, kept: Vec<usize>) -> Self {
        let seen = HashMap::new();
        Self { oracle, standard, best, kept, shortened_only: None, is_strict: false, seen }
    }

    /// Gives `talk` up after `tries` replays that pass.
    pub(super) async fn fails(&mut self, talk: &[Piece], tries: u32) -> Result<bool, LabError> {
        for sample in 1..=tries {
            let key = (talk.to_vec(), sample);
            let failed = match self.seen.get(&key) {
                Some(failed) => *failed,
                None => self.oracle.quick_replay(talk, sample).await?,
            };
            self.seen.insert(key, failed);
            if failed {
                return Ok(!self.is_strict || self.meets_standard(talk).await?);
            }
        }
        Ok(false)
    }

    /// Goes on until no one part can be left out. Gives whether the result meets the standard in
    /// new replays.
    pub(super) async fn cut(&mut self) -> Result<bool, LabError> {
        self.bisect(self.messages()).await?;
        let sentences = self.sentences();
        for of_message in sentences.chunk_by(|a, b| a[0].0 == b[0].0) {
            self.bisect(of_message.to_vec()).await?;
        }
        let mut risk = SEARCH_RISK;
        loop {
            while self.sweep(risk).await? || self.cut_a_pair().await? {}
            let meets_standard = self.replay_result().await? >= self.standard.need;
            risk = LAST_RISK;
            if !(meets_standard || self.is_strict) || !self.sweep(risk).await? {
                return Ok(meets_standard);
            }
        }
    }

    async fn meets_standard(&self, talk: &[Piece]) -> Result<bool, LabError> {
        let Standard { need, of } = self.standard;
        let (mut failed, mut played) = (0, 0);
        while failed < need && failed + (of - played) >= need {
            // As many at once as must be played whatever they show.
            let (missing, spare) = (need - failed, of - played - (need - failed));
            let next = played + missing.min(spare + 1);
            failed += count_failed(&self.oracle.replay(talk, played + 1..next + 1).await?);
            played = next;
        }
        Ok(failed >= need)
    }

    async fn replay_result(&mut self) -> Result<u32, LabError> {
        let samples = self.standard.new_samples();
        let failed = self.oracle.replay(&self.best, samples.clone()).await?;
        self.seen.extend(samples.map(|sample| (self.best.clone(), sample)).zip(failed.clone()));
        Ok(count_failed(&failed))
    }

    /// Takes the last part to be needed, and finds each needed part before it, from the back. Every
    /// cut so begins like the talk that it is cut from, and can take its first turns from there.
    async fn bisect(&mut self, mut parts: Vec<Vec<Piece>>) -> Result<(), LabError> {
        parts.pop();
        while !parts.is_empty() && !self.try_without(&parts.concat(), SEARCH_RISK).await? {
            let (mut too_few, mut enough) = (0, parts.len());
            while enough - too_few > 1 {
                let half = too_few.midpoint(enough);
                match self.try_without(&parts[half..enough].concat(), SEARCH_RISK).await? {
                    true => enough = half,
                    false => too_few = half,
                }
            }
            parts.truncate(enough - 1);
        }
        Ok(())
    }

    /// Tries to leave out each message and each sentence, and says whether any went.
    async fn sweep(&mut self, risk: f64) -> Result<bool, LabError> {
        let mut has_cut = false;
        for parts_of in [Self::messages, Self::sentences] {
            for part in parts_of(self) {
                has_cut |= self.try_without(&part, risk).await?;
            }
        }
        Ok(has_cut)
    }

    /// Two parts may undo each other, so that neither can go alone.
    async fn cut_a_pair(&mut self) -> Result<bool, LabError> {
        for parts in [self.messages(), self.sentences()] {
            for second in (1..parts.len()).filter(|_| parts.len() <= MOST_FOR_PAIRS) {
                for first in 0..second {
                    let both = [&parts[first][..], &parts[second]].concat();
                    if self.try_without(&both, PAIR_RISK).await? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    async fn try_without(&mut self, left_out: &[Piece], risk: f64) -> Result<bool, LabError> {
        let mut talk = self.best.clone();
        talk.retain(|piece| left_out.binary_search(piece).is_err());
        let tries = self.flakiness().tries_for(risk, self.standard.of);
        let fails = !talk.is_empty() && self.fails(&talk, tries).await?;
        if fails {
            self.best = talk;
        }
        Ok(fails)
    }

    /// Every talk that contains the best one has what it takes to fail.
    fn flakiness(&self) -> Flakiness {
        let has_best = |talk: &[Piece]| self.best.iter().all(|p| talk.binary_search(p).is_ok());
        let outcomes = self.seen.iter().filter(|((talk, _), _)| has_best(talk));
        Flakiness::of(outcomes.map(|(_, failed)| *failed))
    }

    /// Those that may be left out, in order.
    fn messages(&self) -> Vec<Vec<Piece>> {
        let is_free =
            |message| !self.kept.contains(&message) && self.shortened_only != Some(message);
        let messages = self.best.chunk_by(|a, b| a.0 == b.0);
        messages.filter(|message| is_free(message[0].0)).map(<[_]>::to_vec).collect()
    }

    fn sentences(&self) -> Vec<Vec<Piece>> {
        let free = self.best.iter().filter(|(message, _)| !self.kept.contains(message));
        free.map(|piece| vec![*piece]).collect()
    }
}

fn count_failed(replays: &[bool]) -> u32 {
    replays.iter().map(|failed| u32::from(*failed)).sum()
}
