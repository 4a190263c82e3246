use std::collections::{BTreeSet, HashMap};

use runlines_core::suite::CaseId;
use runlines_core::text::excerpt;
use serde::Serialize;

use super::{Class, Issue, Session, Standing};

/// The failures that have one cause.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub issue: &'static str,
    pub title: &'static str,
    pub detail: String,
    pub fix: &'static str,
    pub count: usize,
    pub sessions: Vec<String>,
    pub cases: BTreeSet<CaseId>,
    /// The one that goes wrong soonest.
    pub example: Example,
}

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub session_id: String,
    pub case: Option<CaseId>,
    /// The round in which it went wrong, from 1, and what was said in it.
    pub turn: u32,
    pub user: String,
    pub agent: String,
    /// Whether it is a failed trial.
    #[serde(skip)]
    pub can_shrink: bool,
}

#[derive(Default)]
pub(super) struct Causes {
    found: Vec<Cause>,
    places: HashMap<(Class, String), usize>,
}

impl Causes {
    pub(super) fn add(&mut self, session: &Session) {
        let Some(Issue { class, detail, turn }) = session.cause.clone() else { return };
        let turn = turn.unwrap_or(session.rounds).max(1);
        let example = || {
            let [user, agent] = session.said_in(turn).map(|said| excerpt(said, 500));
            let can_shrink = session.trial.is_some() && session.standing == Standing::Fail;
            Example {
                session_id: session.id.clone(),
                case: session.case.clone(),
                turn,
                user,
                agent,
                can_shrink,
            }
        };
        let place = *self.places.entry((class, detail.clone())).or_insert_with(|| {
            let (issue, title, fix) = (class.key(), class.title(), class.fix());
            let (count, sessions, cases) = Default::default();
            self.found.push(Cause {
                issue,
                title,
                detail,
                fix,
                count,
                sessions,
                cases,
                example: example(),
            });
            self.found.len() - 1
        });
        let cause = &mut self.found[place];
        cause.count += 1;
        cause.sessions.push(session.id.clone());
        cause.cases.extend(session.case.clone());
        if turn < cause.example.turn {
            cause.example = example();
        }
    }

    pub(super) fn largest_first(mut self) -> Vec<Cause> {
        self.found.sort_by_key(|cause| std::cmp::Reverse(cause.count));
        self.found
    }
}
