//! Keeps a cut from failing only because the user no longer asks for anything.

use std::collections::HashSet;

use runlines_core::suite::Case;
use runlines_core::{Message, Template};
use runlines_engine::Adviser;
use runlines_engine::trial::TrialRecord;
use serde::Deserialize;
use serde_json::json;

use crate::{Experiment, LabError, Probe, Question, object_of};
use runlines_analysis::diagnose::Fault;

static ASKED: Template = Template::new(include_str!("../../prompts/asked.jinja"));
static ASKED_TURN: Template = Template::new(include_str!("../../prompts/asked_turn.jinja"));

/// A talk in which nothing is asked.
const SMALL_TALK: &str = "Hello.";
const SMALL_TALKS: u32 = 2;
const LEAST_LIKENESS: f64 = 0.6;

pub(super) enum Guard {
    /// Small talk does not break the rule.
    Needless,
    /// The grader must find that the cut still asks.
    Grader(Box<Asker>),
    /// The last message stays, and must get the wrong answer that it got at first.
    SameAnswer { wrong: String, to_small_talk: String },
    /// Nothing can tell a fair cut from an empty one.
    Impossible,
}

pub(super) struct Asker {
    adviser: Adviser,
    demand: String,
}

#[derive(Deserialize)]
struct Ruling {
    asked: bool,
}

impl Guard {
    pub(super) async fn choose(
        lab: &Experiment,
        (case, fault): (&Case, &Fault),
        original: &TrialRecord,
    ) -> Result<Self, LabError> {
        let small_talk = vec![Message::user(SMALL_TALK)];
        let mut to_small_talk = None;
        for sample in (1..=SMALL_TALKS).filter(|_| !fault.is_about_action()) {
            let record = lab.play(Probe::scripted(case, small_talk.clone()).sample(sample)).await?;
            // An error shows no more than a failure that small talk is safe.
            if fault.found_in(&record).is_some() || record.verdict.iter().any(|v| v.error.is_some())
            {
                to_small_talk = Some(record.last_answer().into_owned());
                break;
            }
        }
        let Some(to_small_talk) = to_small_talk else { return Ok(Self::Needless) };
        let whole: Vec<_> =
            original.exchanges.iter().map(|exchange| exchange.user.clone()).collect();
        // A grader is trusted only if it tells the two talks apart.
        if let Some(asker) = Asker::of(lab, fault)
            && asker.finds_asked(lab, &whole).await? == Some(true)
            && asker.finds_asked(lab, &small_talk).await? == Some(false)
        {
            return Ok(Self::Grader(asker.into()));
        }
        let wrong = original.answers().nth(fault.turn.saturating_sub(1) as usize);
        Ok(match wrong.filter(|_| fault.is_about_one_reply()) {
            Some(wrong) => Self::SameAnswer { wrong: wrong.message.text().into(), to_small_talk },
            None => Self::Impossible,
        })
    }

    /// Before it is played.
    pub(super) async fn admits(
        &self,
        lab: &Experiment,
        talk: &[Message],
    ) -> Result<bool, LabError> {
        match self {
            Self::Grader(asker) => Ok(asker.finds_asked(lab, talk).await? == Some(true)),
            _ => Ok(true),
        }
    }

    /// After it has failed.
    pub(super) fn accepts(&self, replay: &TrialRecord) -> bool {
        let Self::SameAnswer { wrong, to_small_talk } = self else { return true };
        let answer = replay.last_answer();
        likeness(&answer, wrong) >= LEAST_LIKENESS.max(likeness(&answer, to_small_talk))
    }

    /// Whether the wrong answer itself shows that the question was heard.
    pub(super) fn can_tell_by_answer(&self) -> bool {
        matches!(self, Self::SameAnswer { wrong, to_small_talk } if likeness(wrong, to_small_talk) < LEAST_LIKENESS)
    }

    pub(super) fn note(&self) -> Option<&'static str> {
        Some(match self {
            Self::Needless => return None,
            Self::Grader(_) => {
                "Small talk fails this check too, so the grader ruled that each cut still asks for it."
            }
            Self::SameAnswer { .. } => {
                "Small talk fails this check too, so the last message was kept, and had to get much the same answer."
            }
            Self::Impossible => {
                "Nothing was cut: small talk fails this check too, and no grader could tell which messages ask. Name them with --keep."
            }
        })
    }
}

impl Asker {
    fn of(lab: &Experiment, fault: &Fault) -> Option<Self> {
        let grader =
            lab.prepared().suite().grader.as_ref().filter(|grader| !grader.model.is_fake())?;
        let demand =
            format!("{}: {}", fault.check(), fault.question().unwrap_or(&fault.result.message));
        Some(Self { adviser: Adviser::new(lab.prepared(), grader).ok()?, demand })
    }

    /// `None` if it gave no usable answer.
    async fn finds_asked(
        &self,
        lab: &Experiment,
        talk: &[Message],
    ) -> Result<Option<bool>, LabError> {
        let messages: Vec<_> = talk.iter().map(Message::text).collect();
        let text = ASKED_TURN.render(json!({"messages": messages, "demand": self.demand}));
        let schema = object_of(json!({"reason": {"type": "string"}, "asked": {"type": "boolean"}}));
        match lab.ask::<Ruling>(&self.adviser, &Question::new(ASKED.render(()), text, schema)).await
        {
            Err(LabError::Unanswered(_)) => Ok(None),
            ruled => Ok(Some(ruled?.asked)),
        }
    }
}

/// Dice's share of words in common.
fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect::<HashSet<_>>()
    });
    match a.len() + b.len() {
        0 => 1.0,
        words => 2.0 * a.intersection(&b).count() as f64 / words as f64,
    }
}
