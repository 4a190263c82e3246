use std::collections::BTreeMap;

use crate::event::Ending;

/// How long the conversations with a simulated user were, and why they ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lengths {
    /// How many conversations had each number of replies.
    by_replies: BTreeMap<u32, u64>,
    pub by_ending: BTreeMap<Ending, u64>,
}

impl Lengths {
    pub(super) fn add(&mut self, (ending, replies): (Ending, u32)) {
        *self.by_replies.entry(replies).or_default() += 1;
        *self.by_ending.entry(ending).or_default() += 1;
    }

    pub fn count(&self) -> u64 {
        self.by_replies.values().sum()
    }

    /// The fewest, the mean and the most replies. `None` if no such conversation ended.
    pub fn replies(&self) -> Option<(u32, f64, u32)> {
        let (fewest, most) = (self.by_replies.keys().next()?, self.by_replies.keys().next_back()?);
        let all: u64 = self.by_replies.iter().map(|(replies, n)| u64::from(*replies) * n).sum();
        Some((*fewest, all as f64 / self.count() as f64, *most))
    }
}
