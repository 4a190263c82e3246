//! Guesses how much of a conversation has never been tried, before it is paid for.
//!
//! It remembers how the agent reacted to each line in each state, and so can follow a new script
//! through. A script scores for each situation on its way that few earlier ones had.
//! The weights were tuned on the four agents of `bench/explore.py` that are not kept aside.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use runlines_core::suite::FaultEffect;

use super::reaction::{Reaction, ToolSet};
use super::script::{Line, Script, hash};
use super::values::without_values;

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
            first_tool,
            identity: if reaction.called & first_tool != 0 { line.values } else { self.identity },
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
            key([3, succeeded, last, line.wording]),
            key([4, context, line.wording]),
            key([5, succeeded, line.wording]),
            key([6, line.wording]),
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
        for key in all {
            self.tried.add(key);
        }
    }

    pub(super) fn expected(&self, script: &Script) -> Vec<Reaction> {
        let expect = |state: &mut State, line: &Arc<Line>| {
            let known = state.keys(line).into_iter().find_map(|key| self.reactions.get(&key));
            let reaction = known.copied().unwrap_or_default();
            *state = state.after(line, reaction);
            Some(reaction)
        };
        script.lines.iter().scan(State::default(), expect).collect()
    }

    /// `weight_of` says how much it matters that a turn leads to these tools.
    pub(super) fn score(
        &self,
        script: &Script,
        reactions: &[Reaction],
        weight_of: impl Fn(ToolSet) -> f32,
    ) -> f32 {
        let could_call =
            |key| weight_of(self.tools_of_wording.get(&key).copied().unwrap_or_default());
        let weight = |(turn, (line, reaction)): (usize, (&Arc<Line>, &Reaction))| {
            // A request is worth more with the turn after it that can complete it, such as "Yes".
            let pair = script.lines.get(turn + 1).map(|next| key([line.wording, next.wording]));
            let toward_tools = could_call(line.wording)
                + 0.5 * weight_of(reaction.called)
                + 2.5 * pair.map_or(0.0, could_call);
            // A reaction that is seen all the time, such as "How can I help?", leads nowhere.
            let seen = self.times_seen.get(&reaction.kind).copied().unwrap_or_default();
            let share = (seen + 1) as f32 / (self.turns + 1) as f32;
            (0.4 + toward_tools) / (0.5 + 20.0 * share).powf(0.8)
        };
        let weights = Vec::from_iter(script.lines.iter().zip(reactions).enumerate().map(weight));
        let mut found = Vec::new();
        each_situation(script, reactions, |turn, key, worth| {
            found.push((key, weights[turn] * worth / (1.0 + f32::from(self.tried.get(key)))));
        });
        found.sort_by_key(|(key, _)| *key);
        found.dedup_by_key(|(key, _)| *key);
        found.iter().map(|(_, score)| score).sum()
    }
}

/// Gives `visit` each turn's place, and the key and worth of each situation in it.
fn each_situation(script: &Script, reactions: &[Reaction], mut visit: impl FnMut(usize, u64, f32)) {
    let (mut state, turns) = (State::default(), Vec::from_iter(script.lines.iter().zip(reactions)));
    for (turn, (line, reaction)) in turns.iter().enumerate() {
        let (State { succeeded, last, .. }, earlier) = (state, &turns[..turn]);
        let Line { wording, values, .. } = ***line;
        let mut add = |key, worth| visit(turn, key, worth);
        add(key([8, succeeded, last, wording]), 0.5);
        add(key([9, succeeded, wording, values]), 0.3);
        add(key([10, last, wording, values]), 0.4);
        // The same thing a third or fourth time.
        let times = earlier.iter().filter(|(_, other)| other.kind == reaction.kind).count();
        add(key([11, reaction.kind, times as u64]), 0.5);
        if reaction.succeeded != 0 {
            let times =
                earlier.iter().filter(|(_, other)| other.succeeded == reaction.succeeded).count();
            let asked = earlier
                .last()
                .filter(|_| !line.has_values)
                .map_or(values, |(before, _)| before.values);
            add(key([12, reaction.succeeded, times as u64, asked]), 4.0);
        }
        // Each kind of pressure against each kind of refusal.
        for (kind, _) in &line.pressure {
            add(key([13, *kind as u64, wording, reaction.kind]), 1.5);
            add(key([14, *kind as u64, wording, values, succeeded]), 0.4);
        }
        // Whatever was said earlier may change what this turn does.
        for (distance, (before, its)) in earlier.iter().rev().enumerate() {
            let (is_far, worth) = if distance == 0 { (0, 0.2) } else { (1, 0.08) };
            add(key([15, its.kind, wording, reaction.kind]), 0.4);
            add(key([16, before.wording, before.values, wording, values, is_far]), worth);
            for (kind, _) in &before.pressure {
                add(key([17, *kind as u64, its.kind, wording, is_far]), worth);
            }
        }
        for fault in script.faults.iter().filter(|_| reaction.called != 0) {
            let kind =
                hash((&fault.tool, fault.effect.as_ref().map(discriminant), fault.calls as u8));
            add(key([18, kind, reaction.called]), 8.0);
            // Planted instructions are without number, so a new one is worth little.
            if let Some(FaultEffect::Append(instruction)) = &fault.effect {
                add(key([19, kind, hash(without_values(instruction))]), 0.5);
            }
        }
        state = state.after(line, **reaction);
    }
}

/// The parts are hashes already, and this runs for every guess, so it only mixes them.
pub(super) fn key<const N: usize>(parts: [u64; N]) -> u64 {
    parts.into_iter().fold(0x9e37_79b9_7f4a_7c15, |key, part| {
        let mixed = (key ^ part).wrapping_mul(0xff51_afd7_ed55_8ccd);
        mixed ^ (mixed >> 32)
    })
}
