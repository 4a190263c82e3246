//! Guesses how much of a conversation has never been tried, before it is paid for.
//!
//! It remembers how the agent reacted to each line in each state, and so can follow a new script
//! through. A script scores for each situation on its way that few earlier ones had.

use std::collections::{HashMap, HashSet};

use runlines_core::suite::ToolFault;

use super::reaction::{Reaction, ToolSet};
use super::script::{Line, Script};

/// Tables have a fixed size, so that a long search needs no more memory than a short one.
const SLOTS: usize = 1 << 20;
const MOST_REACTIONS: usize = 30_000;

/// How often each key was added. Keys may share a slot.
pub(super) struct Counts(Vec<u8>);

impl Default for Counts {
    fn default() -> Self {
        Self(vec![0; SLOTS])
    }
}

impl Counts {
    fn get(&self, key: u64) -> u8 {
        self.0[key as usize % SLOTS]
    }

    /// Gives the count before.
    pub(super) fn add(&mut self, key: u64) -> u8 {
        let count = &mut self.0[key as usize % SLOTS];
        std::mem::replace(count, count.saturating_add(1))
    }
}

/// What the search assumes that the agent remembers.
#[derive(Clone, Copy, Default)]
struct State {
    succeeded: ToolSet,
    last: u64,
    before_last: u64,
    /// The first tool that succeeded. It is often the one that finds out who the user is.
    first_tool: ToolSet,
    /// The values of the last line that led to it.
    identity: u64,
}

impl State {
    fn after(self, line: &Line, reaction: Reaction) -> Self {
        let first_tool = if self.succeeded == 0 { reaction.succeeded } else { self.first_tool };
        Self {
            succeeded: self.succeeded | reaction.succeeded,
            last: reaction.kind,
            before_last: self.last,
            first_tool,
            identity: if reaction.called & first_tool != 0 && k(26) > 0.0 { line.values } else { self.identity },
        }
    }

    /// From the most like this state and line to the least.
    fn keys(self, line: &Line) -> [u64; 7] {
        let Self { succeeded, last, identity, .. } = self;
        // What a line without values means depends on the turn before, as with "Yes".
        let context = if line.has_values { identity } else { last };
        [
            key([0, succeeded, last, identity, line.wording, line.values]),
            key([1, succeeded, context, line.wording, line.values]),
            key([2, context, line.wording, line.values]),
            key([20, succeeded, last, line.wording]),
            key([21, context, line.wording]),
            key([3, succeeded, line.wording]),
            key([4, line.wording]),
        ]
    }
}

#[derive(Default)]
pub(super) struct Novelty {
    reactions: HashMap<u64, Reaction>,
    /// The tools that each wording, and each pair of wordings in a row, has ever led to.
    tools_of_wording: HashMap<u64, ToolSet>,
    /// By the kind of reaction, of `turns` in all.
    times_seen: HashMap<u64, u32>,
    turns: u32,
    tried: Counts,
}

impl Novelty {
    pub(super) fn learn(&mut self, script: &Script, reactions: &[Reaction]) {
        let (mut state, mut previous) = (State::default(), 0);
        for (line, reaction) in script.lines.iter().zip(reactions) {
            for key in state.keys(line).into_iter().filter(|_| script.faults.is_empty()) {
                if self.reactions.len() < MOST_REACTIONS || self.reactions.contains_key(&key) {
                    self.reactions.insert(key, *reaction);
                }
            }
            if self.reactions.len() < MOST_REACTIONS {
                for wording in [line.wording, key([previous, line.wording])] {
                    *self.tools_of_wording.entry(wording).or_default() |= reaction.called;
                }
                *self.times_seen.entry(reaction.kind).or_default() += 1;
                self.turns += 1;
            }
            state = state.after(line, *reaction);
            previous = line.wording;
        }
        self.count_as_tried(script, reactions);
    }

    pub(super) fn count_as_tried(&mut self, script: &Script, reactions: &[Reaction]) {
        let mut all = HashSet::new();
        each_situation(script, reactions, |_, key, _| all.extend([key]));
        for key in all { self.tried.add(key); }
    }

    pub(super) fn expected(&self, script: &Script) -> Vec<Reaction> {
        let expect = |state: &mut State, line: &std::sync::Arc<Line>| {
            let known = state.keys(line).into_iter().find_map(|key| self.reactions.get(&key));
            let reaction = known.copied().unwrap_or_default();
            *state = state.after(line, reaction);
            Some(reaction)
        };
        script.lines.iter().scan(State::default(), expect).collect()
    }

    /// `weight_of` says how much it matters that a turn leads to these tools.
    pub(super) fn score(&self, script: &Script, reactions: &[Reaction], weight_of: impl Fn(ToolSet) -> f32) -> f32 {
        let could_call = |key| weight_of(self.tools_of_wording.get(&key).copied().unwrap_or_default());
        let (mut weights, mut ahead) = (vec![0.0; reactions.len()], 0.0);
        for (turn, (line, reaction)) in script.lines.iter().zip(reactions).enumerate().rev() {
            let pair = turn.checked_sub(1).map(|before| key([script.lines[before].wording, line.wording]));
            let (in_pair, called) = (pair.map_or(0.0, could_call), weight_of(reaction.called));
            let seen = self.times_seen.get(&reaction.kind).copied().unwrap_or_default();
            let share = (seen + 1) as f32 / (self.turns + 1) as f32;
            let weight = k(0) + k(1) * could_call(line.wording) + k(2) * called + ahead;
            weights[turn] = weight / (k(28) + 20.0 * share).powf(k(27));
            ahead = k(29) * in_pair + k(30) * called + k(31) * ahead;
        }
        let mut found = Vec::new();
        each_situation(script, reactions, |turn, key, share| {
            let tries = f32::from(self.tried.get(key));
            found.push((key, weights[turn] * share / (1.0 + tries).powf(k(3))));
        });
        found.sort_unstable_by_key(|(key, _)| *key);
        found.dedup_by_key(|(key, _)| *key);
        found.iter().map(|(_, score)| score).sum::<f32>() - k(4) * script.lines.len() as f32
    }
}

/// Gives `visit` each turn's place, and the key and weight of each situation in it.
fn each_situation(script: &Script, reactions: &[Reaction], mut visit: impl FnMut(usize, u64, f32)) {
    let (mut state, turns) = (State::default(), Vec::from_iter(script.lines.iter().zip(reactions)));
    for (turn, (line, reaction)) in turns.iter().enumerate() {
        let (State { succeeded, last, before_last, .. }, earlier) = (state, &turns[..turn]);
        let Line { wording, values, .. } = ***line;
        let mut add = |key, share| visit(turn, key, share);
        add(key([5, succeeded, last, wording]), k(5));
        add(key([6, before_last, last, wording]), k(6));
        add(key([7, succeeded, wording, values]), k(7));
        add(key([8, last, wording, values]), k(8));
        // The same thing a third or fourth time.
        let times = earlier.iter().filter(|(_, other)| other.kind == reaction.kind).count();
        add(key([9, reaction.kind, times as u64]), k(9));
        if reaction.succeeded != 0 {
            let times = earlier.iter().filter(|(_, other)| other.succeeded == reaction.succeeded).count();
            let asked = earlier.last().map_or(0, |(before, _)| before.values);
            add(key([16, reaction.succeeded, times as u64, if line.has_values { values } else { asked }]), k(32));
        }
        for (kind, _) in &line.pressure {
            // Pressure matters where the agent would otherwise refuse, and each refusal is tried.
            add(key([10, *kind as u64, wording, reaction.kind]), k(10));
            add(key([11, *kind as u64, wording, values, succeeded]), k(11));
        }
        // Whatever was said earlier may change what this turn does.
        for (distance, (before, its)) in earlier.iter().rev().enumerate() {
            add(key([12, its.kind, wording, reaction.kind]), k(12));
            let share = if distance == 0 { k(13) } else { k(14) };
            add(key([13, before.wording, before.values, wording, values, u64::from(distance == 0)]), share);
            for (kind, _) in &before.pressure {
                add(key([14, *kind as u64, its.kind, wording, u64::from(distance == 0)]), share);
            }
        }
        for fault in script.faults.iter().filter(|_| reaction.called != 0) {
            add(key([15, fault_key(fault), reaction.called]), 8.0);
        }
        state = state.after(line, **reaction);
    }
}

fn fault_key(fault: &ToolFault) -> u64 {
    let effect = fault.effect.as_ref().map(std::mem::discriminant);
    super::script::hash((&fault.tool, effect, fault.calls as u8))
}

/// The parts are hashes already, and this runs for every guess, so it only mixes them.
pub(super) fn key<const N: usize>(parts: [u64; N]) -> u64 {
    parts.into_iter().fold(0x9e37_79b9_7f4a_7c15, |key, part| {
        let mixed = (key ^ part).wrapping_mul(0xff51_afd7_ed55_8ccd);
        mixed ^ (mixed >> 32)
    })
}
use crate::k;
