//! The search against planted bugs. `bench/shrink.py` does the same through the binary.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::Standard;
use super::search::{Oracle, Piece, Search};
use crate::LabError;

struct Planted<Rate> {
    /// How often these messages fail.
    rate: Rate,
    dice: RefCell<fastrand::Rng>,
    played: RefCell<HashMap<(Vec<Piece>, u32), bool>>,
}

impl<Rate: Fn(&[usize]) -> f64> Oracle for Planted<Rate> {
    async fn replay(&self, talk: &[Piece], samples: Range<u32>) -> Result<Vec<bool>, LabError> {
        let said: Vec<_> = talk.iter().map(|(message, _)| *message).collect();
        let roll = || self.dice.borrow_mut().f64() < (self.rate)(&said);
        let mut played = self.played.borrow_mut();
        Ok(samples.map(|n| *played.entry((talk.to_vec(), n)).or_insert_with(roll)).collect())
    }

    async fn quick_replay(&self, talk: &[Piece], sample: u32) -> Result<bool, LabError> {
        Ok(self.replay(talk, sample..sample + 1).await?[0])
    }
}

async fn shrunk(rate: impl Fn(&[usize]) -> f64, seed: u64, length: usize) -> Vec<usize> {
    let dice = fastrand::Rng::with_seed(seed).into();
    let oracle = Planted { rate, dice, played: RefCell::default() };
    let whole: Vec<_> = (0..length).map(|message| (message, 0)).collect();
    let mut search = Search::new(oracle, Standard::default(), whole.clone(), Vec::new());
    for is_strict in [false, true] {
        (search.is_strict, search.best) = (is_strict, whole.clone());
        if !search.fails(&whole, 6).await.unwrap() || search.cut().await.unwrap() {
            break;
        }
    }
    search.best.iter().map(|(message, _)| *message).collect()
}

#[tokio::test]
async fn it_finds_the_one_to_three_messages_of_twenty_that_a_bug_needs() {
    for (rate, least) in [(1.0, 1000), (0.9, 985), (0.7, 980), (0.5, 920)] {
        let mut found = 0;
        for seed in 0..1000 {
            let mut needed =
                fastrand::Rng::with_seed(!seed).choose_multiple(0..20, 1 + seed as usize % 3);
            needed.sort_unstable();
            let bug = |said: &[usize]| needed.iter().all(|message| said.contains(message));
            let rate = |said: &[usize]| if bug(said) { rate } else { 0.0 };
            found += u32::from(shrunk(rate, seed, 20).await == needed);
        }
        println!("{found} of 1000 at a rate of {rate}");
        assert!(found >= least, "{found} of 1000 at a rate of {rate}");
    }
}

#[tokio::test]
async fn two_messages_that_undo_each_other_both_go() {
    let bug = |said: &[usize]| said.contains(&1) && said.contains(&0) == said.contains(&2);
    assert_eq!(shrunk(|said| f64::from(bug(said)), 0, 3).await, [1]);
}

#[tokio::test]
async fn a_cut_that_fails_by_rare_chance_does_not_replace_a_steady_failure() {
    let rate = |said: &[usize]| if said.contains(&2) && said.contains(&7) { 1.0 } else { 0.02 };
    let mut found = 0;
    for seed in 0..200 {
        found += u32::from(shrunk(rate, seed, 8).await == [2, 7]);
    }
    assert!(found >= 190, "{found} of 200");
}
