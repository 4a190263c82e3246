//! Delta debugging for a failure that shows only some of the time.
//!
//! To keep a cut, it must meet the standard. To give one up, a single passing replay is enough at
//! first: a mistake there only leaves more for the last sweep, which gives each cut every replay.

use std::ops::Range;

use crate::LabError;

/// Removing two parts at once is tried up to this many, since it takes their square in replays.
const MOST_FOR_PAIRS: usize = 8;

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

pub(super) trait Oracle {
    /// How many of these replays fail. One that was played before costs nothing.
    async fn failures(&self, talk: &[Piece], samples: Range<u32>) -> Result<u32, LabError>;
}

#[derive(Clone, Copy, PartialEq)]
enum Rigour {
    Glance,
    Full,
}

#[derive(Clone, Copy)]
pub(super) enum Grain {
    Messages,
    Sentences,
}

pub(super) struct Search<O> {
    pub(super) oracle: O,
    pub(super) standard: Standard,
    /// The shortest talk so far that fails.
    pub(super) best: Vec<Piece>,
    /// Messages that stay as they are.
    pub(super) kept: Vec<usize>,
}

impl<O: Oracle> Search<O> {
    pub(super) async fn fails(&self, talk: &[Piece]) -> Result<bool, LabError> {
        let Standard { need, of } = self.standard;
        let (mut failed, mut played) = (0, 0);
        while failed < need && failed + (of - played) >= need {
            // As many at once as must be played whatever they show.
            let (missing, spare) = (need - failed, of - played - (need - failed));
            let next = played + missing.min(spare + 1);
            failed += self.oracle.failures(talk, played + 1..next + 1).await?;
            played = next;
        }
        Ok(failed >= need)
    }

    /// Goes on until no one part can be left out.
    pub(super) async fn cut(&mut self, grain: Grain) -> Result<(), LabError> {
        let mut size = self.parts(grain).len();
        while size > 1 {
            size = size.min(self.parts(grain).len()).div_ceil(2).max(1);
            self.sweep(grain, size, Rigour::Glance).await?;
        }
        while self.sweep(grain, 1, Rigour::Full).await? || self.cut_a_pair(grain).await? {}
        Ok(())
    }

    /// Tries to leave out each stretch of `size` parts, and says whether any went.
    async fn sweep(&mut self, grain: Grain, size: usize, rigour: Rigour) -> Result<bool, LabError> {
        let mut has_cut = false;
        for stretch in self.parts(grain).chunks(size) {
            has_cut |= self.try_without(&stretch.concat(), rigour).await?;
        }
        Ok(has_cut)
    }

    /// Two parts may undo each other, so that neither can go alone.
    async fn cut_a_pair(&mut self, grain: Grain) -> Result<bool, LabError> {
        let parts = self.parts(grain);
        for second in (1..parts.len()).filter(|_| parts.len() <= MOST_FOR_PAIRS) {
            for first in 0..second {
                let both = [&parts[first][..], &parts[second]].concat();
                if self.try_without(&both, Rigour::Glance).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn try_without(&mut self, left_out: &[Piece], rigour: Rigour) -> Result<bool, LabError> {
        let mut talk = self.best.clone();
        talk.retain(|piece| left_out.binary_search(piece).is_err());
        let fails = !talk.is_empty()
            && (rigour == Rigour::Full || self.oracle.failures(&talk, 1..2).await? > 0)
            && self.fails(&talk).await?;
        if fails {
            self.best = talk;
        }
        Ok(fails)
    }

    /// What may still be cut, in order.
    fn parts(&self, grain: Grain) -> Vec<Vec<Piece>> {
        let messages = self.best.chunk_by(|a, b| a.0 == b.0);
        let free = messages.filter(|message| !self.kept.contains(&message[0].0));
        match grain {
            Grain::Messages => free.map(<[_]>::to_vec).collect(),
            Grain::Sentences => free.flatten().map(|piece| vec![*piece]).collect(),
        }
    }
}
