use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{AgentSpec, Case, ModelSpec, RunSettings, Target, TesterEvolution, Variant};
use crate::checks::ToolNames;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suite {
    pub name: String,
    /// The absolute path of the file that it came from.
    pub file: Option<PathBuf>,
    /// Where relative paths start, commands run and `.env` is read. Absolute.
    pub dir: PathBuf,
    pub target: Target,
    /// Those that are played in place of `target`. Empty unless they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// Plays the user in the cases that are not scripted to the end.
    pub tester: Option<AgentSpec>,
    /// `None` when it is turned off.
    pub observer: Option<AgentSpec>,
    /// Rules on criteria and scores rubrics.
    pub grader: Option<AgentSpec>,
    /// When not empty, these vote on each rubric in place of the grader.
    pub ensemble: Vec<ModelSpec>,
    /// The text that every judge reads. The target never gets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    #[serde(skip_serializing_if = "crate::is_default")]
    pub target_for_checks: TargetForChecks,
    pub run: RunSettings,
    pub baseline_dir: PathBuf,
    pub improve_dir: PathBuf,
    pub tester_evolution: Option<TesterEvolution>,
    /// The queries that are still placeholders, and so are no cases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// Whether some of the file's cases were left out.
    #[serde(skip_serializing_if = "crate::is_default")]
    pub is_selection: bool,
    /// Stored one by one, apart from the rest.
    #[serde(skip)]
    pub cases: Vec<Arc<Case>>,
}

/// What checks need from the target's settings. It is kept apart, because `regrade` and `--mock`
/// replace the target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetForChecks {
    /// The interpreter for a Python `check`.
    pub python: Option<String>,
    /// A source for `grounded`.
    pub system_prompt: Option<String>,
}

impl Suite {
    /// The first case, by its place, with a prohibition that nearly names one of `tools`, and what
    /// is wrong with it.
    pub fn misnamed_tool(&self, tools: &ToolNames<'_>) -> Option<(usize, String)> {
        let mut seen = HashSet::new();
        self.cases.iter().enumerate().find_map(|(place, case)| {
            let mut names = case.prohibited_tools().filter(|(_, name)| seen.insert(*name));
            names.find_map(|(key, name)| {
                Some((place, format!("`{key}` of `{}`: {}", case.id, tools.near_miss(name)?)))
            })
        })
    }

    /// Leaves out the cases that are not `wanted`.
    pub fn select(&mut self, mut wanted: impl FnMut(&Case) -> bool) {
        let before = self.cases.len();
        self.cases.retain(|case| wanted(case));
        self.is_selection |= self.cases.len() < before;
    }

    /// Whether both come from the same file, at any time. A mocked suite is not the real one.
    pub fn is_version_of(&self, other: &Self) -> bool {
        (&self.name, &self.file, self.target == Target::Mock)
            == (&other.name, &other.file, other.target == Target::Mock)
    }
}
