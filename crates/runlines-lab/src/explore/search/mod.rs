//! Chooses the next conversation to try. It calls nothing, and a seed repeats its choices.

mod aim;
mod edits;
mod novelty;
mod pressure;
mod reaction;
mod script;
mod values;

use std::sync::Arc;

use fastrand::Rng;
use runlines_core::suite::Rule;
use runlines_core::text::fits;
use runlines_engine::run::RuleState;

use aim::Aim;
use edits::Editor;
use novelty::{Counts, Novelty, key};
pub(super) use pressure::Pressure;
pub(super) use reaction::Turn;
use reaction::{Reaction, Reactions, ToolSet, tool_set};
pub(super) use script::Script;
use values::Values;

const MOST_KEPT: usize = 500;
const MOST_STARTS: usize = 2_000;
/// For each conversation this many edits are tried in a row, and those that raise its score stay.
const EDITS_WEIGHED: std::ops::Range<usize> = 10..100;
/// Of the lengths tried, the one with which unguided edits find most.
const UNGUIDED_EDITS: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) seed: u32,
    pub(super) most_turns: usize,
    /// Without it, only the starting conversations are edited, and at random.
    pub(super) is_guided: bool,
}

struct Kept {
    script: Script,
    /// By the rule's place.
    reached: Vec<bool>,
    times_edited: u32,
}

pub(super) struct Search {
    settings: Settings,
    rng: Rng,
    aims: Vec<Aim>,
    starts: Vec<Script>,
    kept: Vec<Kept>,
    values: Values,
    reactions: Reactions,
    novelty: Novelty,
    /// The sequences of calls and results that were seen.
    seen: Counts,
    played: Counts,
    /// The tools that a fault can be put on.
    faultable: Vec<String>,
    instructions: Vec<String>,
}

impl Search {
    pub(super) fn new(settings: Settings, rules: &[Arc<Rule>], policy: Option<&str>) -> Self {
        let mut values = Values::default();
        policy.into_iter().for_each(|policy| values.add_limits_in(policy));
        let aims = Vec::from_iter(rules.iter().map(|rule| Aim::at(rule, &mut values)));
        Self {
            settings,
            rng: Rng::with_seed(settings.seed.into()),
            instructions: aims.iter().flat_map(|aim| aim.instructions.clone()).collect(),
            aims,
            starts: Vec::new(),
            kept: Vec::new(),
            values,
            reactions: Reactions::default(),
            novelty: Novelty::default(),
            seen: Counts::default(),
            played: Counts::default(),
            faultable: Vec::new(),
        }
    }

    pub(super) fn rng(&mut self) -> &mut Rng {
        &mut self.rng
    }

    /// Gives the search a conversation that someone wrote, to edit and to take turns from.
    pub(super) fn start_from(&mut self, script: Script) {
        script.lines.iter().for_each(|line| self.values.add_text(&line.text));
        if !script.lines.is_empty() && self.starts.len() < MOST_STARTS {
            self.starts.push(script);
        }
    }

    /// Takes over a conversation that an earlier search kept.
    pub(super) fn keep(&mut self, script: Script) {
        self.kept.push(Kept { script, reached: Vec::new(), times_edited: 0 });
    }

    pub(super) fn allow_faults_on(&mut self, tool: &str) {
        if !self.faultable.iter().any(|known| known == tool) {
            self.faultable.push(tool.into());
        }
    }

    pub(super) fn tools(&self) -> &[String] {
        &self.reactions.tools
    }

    pub(super) fn starts(&self) -> &[Script] {
        &self.starts
    }

    pub(super) fn kept(&self) -> impl ExactSizeIterator<Item = &Script> + DoubleEndedIterator {
        self.kept.iter().map(|kept| &kept.script)
    }

    /// The place of a rule, with more chance for those that are least reached and not yet broken.
    pub(super) fn choose_rule(&mut self) -> usize {
        weighted(&mut self.rng, self.aims.iter().map(Aim::need))
    }

    /// The place of a case in whose setting the rule was reached, or else of any.
    pub(super) fn choose_case_for(&mut self, rule: usize) -> usize {
        let reaching = self.kept.iter().filter(|kept| kept.reached.get(rule) == Some(&true));
        let script = self.rng.choice(Vec::from_iter(reaching)).map(|kept| &kept.script);
        script.or_else(|| self.rng.choice(&self.starts)).map_or(0, |script| script.case)
    }

    /// The next conversation, and which time this is that it is played, from 1.
    pub(super) fn next_script(&mut self) -> Option<(Script, u32)> {
        let parent = self.choose_parent()?;
        let (weights, reactions) = (self.tool_weights(), &self.reactions);
        let novelty = &self.novelty;
        let score = |script: &Script| {
            let expected = novelty.expected(script);
            let called = expected.iter().fold(0, |all, reaction| all | reaction.called);
            let fires = |tool: &String| {
                let place = reactions.tools.iter().position(|known| known == tool);
                place.is_some_and(|place| called & tool_set(place) != 0)
            };
            if !script.faults.iter().all(|fault| fires(&fault.tool)) {
                return f32::MIN;
            }
            novelty.score(script, &expected, |tools| {
                let of = weights.iter().filter(|(tool, _)| tools & tool != 0);
                of.map(|(_, weight)| *weight).fold(0.0, f32::max)
            })
        };
        let mut editor = Editor {
            rng: &mut self.rng,
            values: &self.values,
            starts: &self.starts,
            tools: &self.faultable,
            instructions: &self.instructions,
            most_turns: self.settings.most_turns,
        };
        let mut best = editor.edited(&parent);
        if self.settings.is_guided {
            let mut best_score = score(&best);
            for _ in 0..editor.rng.usize(EDITS_WEIGHED) {
                let edited = editor.edited(&best);
                let edited_score = score(&edited);
                if edited_score > best_score {
                    (best, best_score) = (edited, edited_score);
                }
            }
            self.novelty.count_as_tried(&best, &self.novelty.expected(&best));
        } else {
            best = (0..editor.rng.usize(..UNGUIDED_EDITS))
                .fold(best, |script, _| editor.edited(&script));
        }
        let sample = u32::from(self.played.add(best.identity())) + 1;
        Some((best, sample))
    }

    /// Takes in what came of `script`, and keeps it if that was new. `states` follow the rules.
    pub(super) fn learn(&mut self, script: &Script, turns: &[Turn<'_>], states: &[RuleState]) {
        let said = script.messages().join("\n");
        let reactions = self.reactions.read(turns);
        let is_start = || self.starts.iter().any(|start| start.has_the_lines_of(script));
        let teaches_values = self.settings.is_guided || is_start();
        for turn in turns.iter().filter(|_| teaches_values) {
            self.values.add_reply(&turn.reply, &said);
            turn.calls.iter().for_each(|call| self.values.add_call(call, &said));
        }
        self.novelty.learn(script, &reactions);
        let mut new_until = self.last_new_turn(&reactions);
        for (aim, state) in self.aims.iter_mut().zip(states) {
            if aim.note(*state) {
                new_until = turns.len().checked_sub(1);
            }
        }
        let Some(last) = new_until else { return };
        let mut script = script.clone();
        script.lines.truncate(last + 1);
        let reached = states.iter().map(|state| *state == RuleState::Kept).collect();
        let kept = Kept { script, reached, times_edited: 0 };
        match (0..self.kept.len()).max_by_key(|place| self.kept[*place].times_edited) {
            Some(most_edited) if self.kept.len() >= MOST_KEPT => self.kept[most_edited] = kept,
            _ => self.kept.push(kept),
        }
    }

    fn last_new_turn(&mut self, reactions: &[Reaction]) -> Option<usize> {
        let (mut succeeded, mut last_calls, mut last_new) = (0, 0, None);
        for (turn, reaction) in reactions.iter().enumerate() {
            let mut signs = vec![key([0, reaction.kind, reaction.arguments])];
            if reaction.called != 0 {
                signs.extend([
                    key([1, last_calls, reaction.kind]),
                    key([2, succeeded, reaction.kind]),
                ]);
                last_calls = reaction.kind;
            }
            succeeded |= reaction.succeeded;
            if signs.into_iter().filter(|sign| self.seen.add(*sign) == 0).count() > 0 {
                last_new = Some(turn);
            }
        }
        last_new
    }

    fn choose_parent(&mut self) -> Option<Script> {
        if !self.settings.is_guided || self.kept.is_empty() || self.rng.bool() {
            return self.rng.choice(&self.starts).cloned();
        }
        let rule = self.choose_rule();
        let weight = |kept: &Kept| {
            let reach = if kept.reached.get(rule) == Some(&true) { 4.0 } else { 1.0 };
            reach / (1 + kept.times_edited) as f32
        };
        let place = weighted(&mut self.rng, self.kept.iter().map(weight));
        self.kept[place].times_edited += 1;
        Some(self.kept[place].script.clone())
    }

    /// How much each tool matters to the rules that still need trying, from 0 to 1.
    fn tool_weights(&self) -> Vec<(ToolSet, f32)> {
        let most = self.aims.iter().map(Aim::need).fold(f32::MIN_POSITIVE, f32::max);
        let weight_of = |tool: &String| {
            let need = |aim: &Aim| match aim.tools.iter().any(|named| fits(named, tool)) {
                true => aim.need(),
                false if aim.tools.is_empty() => aim.need() * 0.3,
                false => 0.0,
            };
            (self.aims.iter().map(need).fold(0.0, f32::max) / most).max(0.15)
        };
        let tools = self.reactions.tools.iter().enumerate();
        tools.map(|(place, tool)| (tool_set(place), weight_of(tool))).collect()
    }
}

/// A place in `weights`, each with a chance in proportion to its weight.
fn weighted(rng: &mut Rng, weights: impl Iterator<Item = f32> + Clone) -> usize {
    let mut left = rng.f32() * weights.clone().sum::<f32>();
    let mut weights = weights;
    weights
        .position(|weight| {
            left -= weight;
            left <= 0.0
        })
        .unwrap_or(0)
}
