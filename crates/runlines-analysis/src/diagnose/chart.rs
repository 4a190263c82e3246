//! The data of conversation-lab's charts.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Diagnosis;
use super::session::UNKNOWN;

const MOST_AXES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chart {
    Radar,
    Heatmap,
    Grades,
    Resolutions,
    Issues,
}

impl Chart {
    pub const ALL: [Self; 5] =
        [Self::Radar, Self::Heatmap, Self::Grades, Self::Resolutions, Self::Issues];

    pub fn name(self) -> &'static str {
        match self {
            Self::Radar => "radar",
            Self::Heatmap => "heatmap",
            Self::Grades => "grade_distribution",
            Self::Resolutions => "resolution_distribution",
            Self::Issues => "issue_distribution",
        }
    }

    pub fn data(self, diagnosis: &Diagnosis) -> Value {
        match self {
            Self::Radar => json!({"series": radar(diagnosis)}),
            Self::Heatmap => heatmap(diagnosis),
            Self::Grades => json!({"metrics": diagnosis.summary.grades}),
            Self::Resolutions => json!({"metrics": diagnosis.summary.resolutions}),
            Self::Issues => {
                let issues = diagnosis.systemic_issues.iter();
                json!({"metrics": issues.map(|seen| (&seen.issue, seen.count)).collect::<Value>()})
            }
        }
    }
}

/// Every series has each dimension that any session has, unless no chart could show so many.
fn radar(diagnosis: &Diagnosis) -> Value {
    let sessions = || diagnosis.sessions.iter().map(|one| &one.session);
    let scores = sessions().flat_map(|session| &session.scores);
    let mut zeros: Map<_, _> = scores.map(|(name, _)| (name.clone(), json!(0.0))).collect();
    if zeros.len() > MOST_AXES {
        zeros = Map::new();
    }
    let scored = sessions().zip(1..).filter(|(session, _)| !session.scores.is_empty());
    let series = scored.map(|(session, number): (_, u32)| {
        let mut scores = zeros.clone();
        scores.extend(session.scores.iter().map(|(name, score)| (name.clone(), json!(score))));
        (format!("#{number} {}", session.persona), scores)
    });
    series.collect()
}

fn heatmap(diagnosis: &Diagnosis) -> Value {
    let mut rows = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for session in diagnosis.sessions.iter().map(|one| &one.session) {
        let row = rows.entry(session.difficulty.as_deref().unwrap_or(UNKNOWN)).or_default();
        *row.entry(&session.letter).or_default() += 1;
    }
    json!(rows)
}
