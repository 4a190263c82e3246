//! A stable share of a suite's trials, for one of several machines.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use runlines_core::suite::{Case, Suite};
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::calls::KeyHasher;

/// Number `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// A shard's trials. Its run contains only the cases that have some, under the whole run's ids.
///
/// Cases are dealt out whole, so that a shard's verdict on one is final. Those left over when every
/// shard has as many are dealt out by trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub shard: Shard,
    pub(super) repeats: u32,
    /// How many cases the whole run has.
    pub(super) cases: u32,
    /// Where each of this shard's cases is among them, in rising order.
    pub(super) places: Vec<u32>,
    /// Of all the whole run's cases.
    pub(super) digest: String,
}

impl Shard {
    pub const MOST: u32 = 10_000;

    /// Leaves `suite` with the cases that this shard has trials of.
    pub fn narrow(self, suite: &mut Suite) -> Plan {
        let all = std::mem::take(&mut suite.cases);
        let (repeats, cases) = (suite.run.count, all.len() as u32);
        let mut share =
            Share { shard: self, repeats, cases, places: Vec::new(), digest: digest(&all) };
        for (case, place) in all.into_iter().zip(0..) {
            if share.repetitions(place).len() > 0 {
                share.places.push(place);
                suite.cases.push(case);
            }
        }
        Plan::Share(share)
    }
}

impl Share {
    /// This shard's repetitions of the case at `place` in the whole run.
    pub(super) fn repetitions(&self, place: u32) -> std::iter::StepBy<std::ops::Range<u32>> {
        let (first, step) = self.first_and_step(place);
        (first..self.repeats.saturating_add(1)).step_by(step as usize)
    }

    pub(super) fn has(&self, place: u32, repetition: u32) -> bool {
        let (first, step) = self.first_and_step(place);
        (first..=self.repeats).contains(&repetition) && (repetition - first).is_multiple_of(step)
    }

    fn first_and_step(&self, place: u32) -> (u32, u32) {
        let (count, own) = (self.shard.count.max(1), self.shard.index.saturating_sub(1));
        match place.checked_sub(self.cases - self.cases % count) {
            None => (if place % count == own { 1 } else { u32::MAX }, 1),
            Some(left_over) => {
                let dealt = (left_over * (self.repeats % count)) % count;
                ((own + count - dealt) % count + 1, count)
            }
        }
    }
}

/// The same wherever the suite's folder is.
fn digest(cases: &[Arc<Case>]) -> String {
    let of_case = |case: &Arc<Case>| {
        let golden_trace = case.golden_trace.as_deref().and_then(Path::file_name).map(Into::into);
        KeyHasher::of(&Case { place: None, golden_trace, ..Case::clone(case) })
    };
    format!("{:016x}", KeyHasher::of(&cases.iter().map(of_case).collect::<Vec<_>>()).0)
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok();
        let numbers = text.split_once('/').and_then(|(i, n)| number(i).zip(number(n)));
        let (index, count) = numbers.ok_or("write it as 2/8, for the second of eight")?;
        if !(1..=Self::MOST).contains(&count) {
            return Err(format!("there can be 1 to {} shards", Self::MOST));
        }
        match (1..=count).contains(&index) {
            true => Ok(Self { index, count }),
            false => Err(format!("shards are numbered from 1 to {count}")),
        }
    }
}
