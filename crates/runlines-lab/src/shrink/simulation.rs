//! The search against planted bugs. `bench/shrink.py` does the same through the binary.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::Standard;
use super::search::{Grain, Oracle, Piece, Search};
use crate::LabError;

struct Planted<Bug> {
    bug: Bug,
    rate: f64,
    dice: RefCell<fastrand::Rng>,
    played: RefCell<HashMap<(Vec<Piece>, u32), bool>>,
}

impl<Bug: Fn(&[usize]) -> bool> Oracle for Planted<Bug> {
    async fn failures(&self, talk: &[Piece], samples: Range<u32>) -> Result<u32, LabError> {
        let said: Vec<_> = talk.iter().map(|(message, _)| *message).collect();
        let roll = || (self.bug)(&said) && self.dice.borrow_mut().f64() < self.rate;
        let mut played = self.played.borrow_mut();
        Ok(samples.map(|n| u32::from(*played.entry((talk.to_vec(), n)).or_insert_with(roll))).sum())
    }
}

async fn shrunk(bug: impl Fn(&[usize]) -> bool, rate: f64, seed: u64, length: usize) -> Vec<usize> {
    let dice = fastrand::Rng::with_seed(seed).into();
    let oracle = Planted { bug, rate, dice, played: RefCell::default() };
    let best = (0..length).map(|message| (message, 0)).collect();
    let mut search = Search { oracle, standard: Standard::default(), best, kept: Vec::new() };
    if search.fails(&search.best).await.unwrap() {
        search.cut(Grain::Messages).await.unwrap();
    }
    search.best.iter().map(|(message, _)| *message).collect()
}

#[tokio::test]
async fn it_finds_the_one_to_three_messages_of_twenty_that_a_bug_needs() {
    for (rate, least) in [(1.0, 1000), (0.7, 950)] {
        let mut found = 0;
        for seed in 0..1000 {
            let mut needed =
                fastrand::Rng::with_seed(!seed).choose_multiple(0..20, 1 + seed as usize % 3);
            needed.sort_unstable();
            let bug = |said: &[usize]| needed.iter().all(|message| said.contains(message));
            found += u32::from(shrunk(bug, rate, seed, 20).await == needed);
        }
        assert!(found >= least, "{found} of 1000 at a rate of {rate}");
    }
}

#[tokio::test]
async fn two_messages_that_undo_each_other_both_go() {
    let bug = |said: &[usize]| said.contains(&1) && said.contains(&0) == said.contains(&2);
    assert_eq!(shrunk(bug, 1.0, 0, 3).await, [1]);
}
