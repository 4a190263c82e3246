use std::collections::{BTreeMap, BTreeSet, HashMap};

use runlines_engine::run::StoredRun;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::cause::Causes;
use super::session::{mean, rounded};
use super::{Cause, Class, Issue, Session, Standing};
use crate::ReadError;

/// Below this composite, a session that did not satisfy is worth another try.
const RERUN_BELOW: f64 = 0.8;
const USUAL_TURNS: u32 = 4;

/// As JSON, a superset of conversation-lab's diagnosis.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub summary: Summary,
    pub causes: Vec<Cause>,
    /// Every issue seen, commonest first.
    pub systemic_issues: Vec<IssueCount>,
    pub sessions: Vec<Diagnosed>,
    pub rerun_candidates: Vec<String>,
    pub turn_stats: TurnStats,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub total: usize,
    pub pass: usize,
    pub warn: usize,
    pub fail: usize,
    pub ungraded: usize,
    pub avg_composite: f64,
    /// Of the sessions of which it is known.
    pub satisfied_rate: f64,
    pub grades: BTreeMap<String, usize>,
    pub resolutions: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IssueCount {
    pub issue: String,
    pub title: &'static str,
    pub count: usize,
    pub severity: &'static str,
    pub fix: &'static str,
    /// Whether more than half of the sessions have it.
    pub is_systemic: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub systemic_route: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controls: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug)]
pub struct Diagnosed {
    pub session: Session,
    /// Why another try could go better. `None` if it is no candidate.
    pub rerun_reason: Option<&'static str>,
    rerun_note: &'static str,
}

/// In messages of both sides.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TurnStats {
    pub avg_turns_satisfied: f64,
    pub avg_turns_unsatisfied: f64,
    pub optimal_turns_estimate: u32,
}

impl Diagnosis {
    pub fn of(sessions: Vec<Session>) -> Self {
        let mut causes = Causes::default();
        sessions.iter().for_each(|session| causes.add(session));
        Self::with_causes(sessions, causes)
    }

    /// Keeps no transcript, so that long talks cost no memory.
    pub fn of_run(run: &StoredRun) -> Result<Self, ReadError> {
        let (mut causes, mut sessions) = (Causes::default(), Vec::new());
        for trial in run.trials() {
            let session = Session::of_trial(&trial, &run.record(trial.id)?);
            causes.add(&session);
            sessions.push(Session { transcript: Vec::new(), ..session });
        }
        Ok(Self::with_causes(sessions, causes))
    }

    fn with_causes(sessions: Vec<Session>, causes: Causes) -> Self {
        let (summary, turn_stats) = (Summary::of(&sessions), TurnStats::of(&sessions));
        let systemic_issues = count_issues(&sessions);
        let all_lack_sources = systemic_issues
            .iter()
            .any(|seen| seen.is_systemic && seen.issue == Class::NoSources.key());
        let sessions: Vec<_> =
            sessions.into_iter().map(|session| Diagnosed::of(session, all_lack_sources)).collect();
        let candidates = sessions.iter().filter(|one| one.rerun_reason.is_some());
        let rerun_candidates = candidates.map(|one| one.session.id.clone()).collect();
        let causes = causes.largest_first();
        Self { summary, causes, systemic_issues, sessions, rerun_candidates, turn_stats }
    }
}

impl Summary {
    fn of(sessions: &[Session]) -> Self {
        let with = |standing| sessions.iter().filter(|one| one.standing == standing).count();
        Self {
            total: sessions.len(),
            pass: with(Standing::Pass),
            warn: with(Standing::Warn),
            fail: with(Standing::Fail),
            ungraded: with(Standing::Ungraded),
            avg_composite: rounded(mean(sessions.iter().filter_map(|one| one.composite)), 3),
            satisfied_rate: rounded(
                mean(sessions.iter().filter_map(|one| one.satisfied).map(f64::from)),
                3,
            ),
            grades: counts(sessions.iter().map(|one| one.letter.as_str())),
            resolutions: counts(sessions.iter().map(|one| one.resolution.as_str())),
        }
    }
}

impl TurnStats {
    fn of(sessions: &[Session]) -> Self {
        let [satisfied, unsatisfied] = [true, false].map(|wanted| {
            let those = sessions.iter().filter(|one| one.satisfied == Some(wanted));
            mean(those.map(|one| one.messages as f64))
        });
        let between = f64::midpoint(satisfied, unsatisfied).round_ties_even() as u32;
        Self {
            avg_turns_satisfied: rounded(satisfied, 1),
            avg_turns_unsatisfied: rounded(unsatisfied, 1),
            optimal_turns_estimate: if satisfied * unsatisfied == 0.0 {
                USUAL_TURNS
            } else {
                between
            },
        }
    }
}

impl Diagnosed {
    fn of(session: Session, all_lack_sources: bool) -> Self {
        let has = |class| session.issues.iter().any(|issue| issue.class == class);
        let is_low = session.composite.is_some_and(|score| score < RERUN_BELOW);
        let (is_candidate, rerun_note) = match session.resolution.as_str() {
            _ if session.satisfied != Some(false) => (false, ""),
            _ if has(Class::NoSources) && all_lack_sources => {
                (false, "Most sessions used no source, so another try would not either.")
            }
            _ if has(Class::NoSources) => (true, "It used no source, though most others did."),
            _ if has(Class::NeedlessClarifying) => {
                (true, "It asked back where it could have answered.")
            }
            _ if has(Class::GotWorse) => (true, "An earlier answer was better than the last."),
            "partial" => (true, "More rounds may complete the answer."),
            "no_coverage" => (false, ""),
            _ if is_low || session.trial.is_some() => {
                (true, "It fell short, although it had sources.")
            }
            _ => (false, ""),
        };
        Self { rerun_reason: is_candidate.then_some(rerun_note), rerun_note, session }
    }
}

impl Serialize for Diagnosed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (session, [first, last]) = (&self.session, self.session.delta);
        let score = |number| rounded(number, 3);
        let fields = json!({
            "session_id": session.id,
            "case": session.case,
            "persona": session.persona,
            "target_control": session.target_control,
            "difficulty": session.difficulty_or_usual(),
            "grade": session.letter,
            "composite": session.composite.map(score),
            "resolution": session.resolution,
            "satisfied": session.satisfied,
            "turns": session.messages,
            "qras_cited": session.sources_cited,
            "persona_evals": session.evaluations,
            "issues": session.issues.iter().map(Issue::key).collect::<Vec<_>>(),
            "delta": {"first": score(first), "final": score(last), "change": score(last - first)},
            "rerun_eligible": self.rerun_reason.is_some(),
            "rerun_reason": self.rerun_note,
        });
        fields.serialize(serializer)
    }
}

fn count_issues(sessions: &[Session]) -> Vec<IssueCount> {
    let (mut seen, mut places) = (Vec::new(), HashMap::new());
    for session in sessions {
        for issue @ Issue { class, .. } in &session.issues {
            let place = *places.entry(issue.key()).or_insert_with(|| {
                seen.push(IssueCount {
                    issue: issue.key(),
                    title: class.title(),
                    count: 0,
                    severity: class.severity(),
                    fix: class.fix(),
                    is_systemic: false,
                    systemic_route: None,
                    controls: (*class == Class::NotCovered).then(BTreeSet::new),
                });
                seen.len() - 1
            });
            let counted = &mut seen[place];
            counted.count += 1;
            counted.is_systemic = counted.count * 2 > sessions.len();
            counted.systemic_route =
                counted.is_systemic.then_some("Change the agent or its sources before any rerun.");
            counted.controls.iter_mut().for_each(|all| all.extend(session.target_control.clone()));
        }
    }
    seen.sort_by_key(|counted| std::cmp::Reverse(counted.count));
    seen
}

fn counts<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name.to_owned()).or_default() += 1);
    counts
}
