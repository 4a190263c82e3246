//! How many turns are worth paying for, from what each further turn brought.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runlines_engine::run::{Origin, StoredRun, runs_in};
use serde::Serialize;

use super::Session;
use super::session::{mean, rounded};

/// As JSON, it has the keys of conversation-lab's `optimize`.
#[derive(Clone, Debug, Serialize)]
pub struct Limits {
    /// By difficulty.
    pub recommended_max_rounds: BTreeMap<String, u32>,
    /// The limit for all conversations together.
    pub diminishing_returns_at: u32,
    /// These two count the messages of both sides.
    pub avg_turns_to_satisfaction: f64,
    pub avg_turns_all: f64,
    pub data_points: usize,
    pub per_persona: BTreeMap<String, PersonaLimit>,
    /// One for each persona and difficulty.
    pub limits: Vec<Limit>,
    pub calls: u64,
    /// Under `limits`.
    pub calls_saved: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PersonaLimit {
    pub avg_turns: f64,
    pub sessions: usize,
    pub recommended_max_rounds: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Limit {
    pub persona: String,
    pub difficulty: String,
    pub sessions: usize,
    /// For each round, the share of conversations that it settles: the user is first satisfied in
    /// it, or the agent is caught at what it must not do.
    pub gain_by_round: Vec<f64>,
    pub recommended_max_rounds: u32,
    /// The share that would be settled only later.
    pub lost: f64,
    pub calls_saved: u64,
    /// The last round measured still gains, and a limit cut conversations short.
    pub may_need_more: bool,
}

impl Limits {
    /// Each limit is the lowest that loses no more than the share `tolerance` of conversations.
    pub fn of(sessions: &[Session], tolerance: f64) -> Self {
        let usable = sessions.iter().filter(|one| one.satisfied.is_some() && one.rounds > 0);
        let all: Vec<_> = usable.collect();
        let rounds = |group: &[&Session]| Limit::of(group, tolerance).recommended_max_rounds;
        let turns =
            |group: &[&Session]| rounded(mean(group.iter().map(|one| one.messages as f64)), 1);
        let satisfied: Vec<_> =
            all.iter().copied().filter(|one| one.satisfied_at.is_some()).collect();
        let by_difficulty = grouped(&all, |one| one.difficulty_or_usual().to_owned());
        let by_both =
            grouped(&all, |one| (one.persona.clone(), one.difficulty_or_usual().to_owned()));
        let limits = by_both.map(|((persona, difficulty), group)| Limit {
            persona,
            difficulty,
            ..Limit::of(&group, tolerance)
        });
        let limits: Vec<_> = limits.collect();
        let per_persona = grouped(&all, |one| one.persona.clone()).map(|(persona, group)| {
            let (avg_turns, recommended_max_rounds) = (turns(&group), rounds(&group));
            (persona, PersonaLimit { avg_turns, sessions: group.len(), recommended_max_rounds })
        });
        Self {
            recommended_max_rounds: by_difficulty
                .map(|(name, group)| (name, rounds(&group)))
                .collect(),
            diminishing_returns_at: rounds(&all),
            avg_turns_to_satisfaction: turns(&satisfied),
            avg_turns_all: turns(&all),
            data_points: all.len(),
            per_persona: per_persona.collect(),
            calls: all.iter().map(|one| one.calls).sum(),
            calls_saved: limits.iter().map(|limit| limit.calls_saved).sum(),
            limits,
        }
    }
}

impl Limit {
    fn of(sessions: &[&Session], tolerance: f64) -> Self {
        let gains = gain_by_round(sessions);
        let (mut limit, mut lost) = (gains.len(), 0.0);
        // Where no round ever settles anything, nothing shows that fewer would do.
        let first_gain = gains.iter().position(|gain| *gain > 0.0).unwrap_or(limit);
        while limit > first_gain + 1 && lost + gains[limit - 1] <= tolerance + 1e-9 {
            limit -= 1;
            lost += gains[limit];
        }
        let saved = |one: &&Session| {
            one.calls * u64::from(one.rounds.saturating_sub(limit as u32)) / u64::from(one.rounds)
        };
        let is_left_open = |one: &&Session| one.was_cut_off && settled_at(one).is_none();
        Self {
            sessions: sessions.len(),
            recommended_max_rounds: limit as u32,
            lost: rounded(lost, 3),
            calls_saved: sessions.iter().map(saved).sum(),
            may_need_more: limit == gains.len() && sessions.iter().any(is_left_open),
            gain_by_round: gains.iter().map(|gain| rounded(*gain, 3)).collect(),
            ..Self::default()
        }
    }
}

/// Kaplan–Meier: a conversation that its limit cut off says nothing about later rounds, while one
/// that ended unsettled by itself would have gained nothing from them.
fn gain_by_round(sessions: &[&Session]) -> Vec<f64> {
    let longest = sessions.iter().map(|one| one.rounds as usize).max().unwrap_or(0);
    let (mut settled, mut cut_off) = (vec![0.0; longest], vec![0.0; longest]);
    for one in sessions {
        match settled_at(one) {
            Some(round) => settled[round.clamp(1, one.rounds) as usize - 1] += 1.0,
            None if one.was_cut_off => cut_off[one.rounds as usize - 1] += 1.0,
            None => {}
        }
    }
    let (mut open_share, mut open) = (1.0, sessions.len() as f64);
    let gains = settled.into_iter().zip(cut_off).map(|(settled, cut_off)| {
        let gain = open_share * settled / f64::max(open, 1.0);
        (open_share, open) = (open_share - gain, open - settled - cut_off);
        gain
    });
    gains.collect()
}

fn settled_at(session: &Session) -> Option<u32> {
    session.caught_at.or(session.satisfied_at)
}

fn grouped<'a, Key: Ord>(
    sessions: &[&'a Session],
    key: fn(&Session) -> Key,
) -> impl Iterator<Item = (Key, Vec<&'a Session>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    sessions.iter().for_each(|one| groups.entry(key(one)).or_default().push(*one));
    groups.into_iter()
}

/// `run`, and the live runs of the same suite beside it. The others repeat their conversations.
pub fn runs_of_suite(run: &StoredRun) -> Vec<PathBuf> {
    let is_same = |dir: &PathBuf| {
        StoredRun::peek(dir).is_ok_and(|(header, suite)| {
            header.origin == Origin::Live
                && header.id != run.header.id
                && suite.is_version_of(&run.suite)
        })
    };
    let others = run.dir.parent().map(runs_in).unwrap_or_default().into_iter().filter(is_same);
    let is_repeat = !matches!(run.header.origin, Origin::Live | Origin::Import(_));
    Some(run.dir.clone()).filter(|_| !is_repeat).into_iter().chain(others).collect()
}
