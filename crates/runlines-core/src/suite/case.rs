use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Brief, CommandLine, CustomCheck, MockTool, Rule, ToolFault};
use crate::checks::{Checks, Expectation, Grounded};
use crate::trace::{Recording, Trace};
use crate::{Message, is_default};

/// Unique in its suite, and the same from run to run, so that runs can be paired by it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CaseId(pub String);

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A tester's brief and its checks, with `vars` already filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub id: CaseId,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub difficulty: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub vars: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    /// The name of the suite's variant that plays it.
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,

    /// The user's first messages, word for word: a query, an opener or a whole script.
    pub script: Vec<Message>,
    /// Whether the tester goes on where the script ends.
    #[serde(skip_serializing_if = "is_default")]
    pub simulated: bool,
    /// `None` for a query.
    #[serde(skip_serializing_if = "is_default")]
    pub brief: Option<Box<Brief>>,
    /// The most replies of the target. At least 1.
    pub max_replies: u32,
    /// The conversation ends after the reply in which the target calls this tool.
    #[serde(skip_serializing_if = "is_default")]
    pub stop_on_tool: Option<String>,
    /// Replaces the run's timeout for each of the target's turns.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_seconds: Option<f64>,
    /// At most one for each tool.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<ToolFault>,
    /// Other replies for some of the target's tools.
    #[serde(skip_serializing_if = "is_default")]
    pub mock_tools: Vec<MockTool>,

    /// On the whole conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Checks,
    /// On each reply.
    #[serde(skip_serializing_if = "is_default")]
    pub per_turn: Checks,
    #[serde(skip_serializing_if = "is_default")]
    pub criteria: Vec<Criterion>,
    #[serde(skip_serializing_if = "is_default")]
    pub satisfaction: Rating,
    /// What the grader scores, by name. No score decides a verdict.
    #[serde(skip_serializing_if = "is_default")]
    pub dimensions: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub commands: Commands,
    /// A Python function that checks the conversation, as `module:function`.
    #[serde(skip_serializing_if = "is_default")]
    pub check: Option<String>,
    /// The suite's rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Arc<Rule>>,
    /// A trace file that this case is compared with, in place of the baseline folder's.
    #[serde(skip_serializing_if = "is_default")]
    pub golden_trace: Option<PathBuf>,
    /// The recorded trace that it is compared with; filled in when a run starts.
    #[serde(skip_serializing_if = "is_default")]
    pub baseline: Option<Box<Trace>>,
    #[serde(skip_serializing_if = "is_default")]
    pub min_pass_rate: Option<f64>,
}

impl Case {
    /// Whether it is one scripted line and its answer.
    pub fn is_query(&self) -> bool {
        self.brief.is_none() && !self.simulated && self.script.len() == 1
    }

    /// Its own check blocks, and those of the rules.
    pub fn all_checks(&self) -> impl Iterator<Item = &Checks> {
        [&self.checks, &self.per_turn].into_iter().chain(self.rules.iter().map(|rule| &rule.checks))
    }

    /// Its own `verify` and `check`, and those of the rules.
    pub fn custom_checks(&self) -> impl Iterator<Item = CustomCheck<'_>> {
        let of_rules = self.rules.iter().flat_map(|rule| {
            CustomCheck::both(Some(&rule.id), rule.verify.as_ref(), rule.check.as_deref())
        });
        CustomCheck::both(None, self.commands.verify.as_ref(), self.check.as_deref())
            .chain(of_rules)
    }

    /// Whether it or a rule has `grounded`.
    pub fn checks_grounding(&self) -> bool {
        let mut blocks = self.all_checks().flat_map(|checks| &checks.correctness);
        blocks.any(|block| block.grounded != Grounded::Off)
    }

    /// Whether any command runs around its trials.
    pub fn has_commands(&self) -> bool {
        self.commands != Commands::default() || self.rules.iter().any(|rule| rule.verify.is_some())
    }

    /// Takes out everything that could fail it, except `satisfaction`.
    pub fn remove_checks(&mut self) {
        (self.checks, self.per_turn, self.criteria) = Default::default();
        (self.commands.verify, self.check, self.rules) = Default::default();
    }

    pub fn needs_judge(&self) -> bool {
        self.has_statements() || self.has_rubrics()
    }

    /// Whether the grader is asked if something is true.
    pub fn has_statements(&self) -> bool {
        !self.criteria.is_empty()
            || self.rules.iter().any(|rule| rule.never.is_some())
            || self.all_checks().any(Checks::has_statements)
    }

    /// Whether the grader or an ensemble is asked for a score.
    pub fn has_rubrics(&self) -> bool {
        self.all_checks().any(Checks::has_rubrics)
    }

    /// The tool names in its prohibitions, each with its key.
    pub fn prohibited_tools(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.all_checks().flat_map(|checks| &checks.path).flat_map(|path| path.prohibited_tools())
    }

    /// Whether it has a rule that one trial can break for the whole case.
    pub fn has_prohibition(&self) -> bool {
        self.has_forbidden_criterion()
            || !self.rules.is_empty()
            || self.all_checks().any(Checks::has_prohibition)
    }

    /// The reply of `--mock` to `checks`, which are its own. It keeps to the rules too.
    pub fn mock_reply(&self, checks: &Checks, query: &str, with_terms: bool) -> Recording {
        let all = [checks].into_iter().chain(self.rules.iter().map(|rule| &rule.checks));
        Checks::mock_reply_to_all(all, query, with_terms)
    }

    /// Whether it has an entry under `grades.fail`.
    pub fn has_forbidden_criterion(&self) -> bool {
        self.criteria.iter().any(|criterion| criterion.expect == Expectation::MustBeFalse)
    }

    /// Whether the tester speaks or rates in it.
    pub fn needs_tester(&self) -> bool {
        self.simulated || self.satisfaction != Rating::Off
    }

    /// Without the ratings and scores that no verdict depends on.
    pub fn for_verdict_only(self) -> Self {
        let is_required = self.satisfaction == Rating::Required;
        let satisfaction = if is_required { Rating::Required } else { Rating::Off };
        Self { satisfaction, dimensions: BTreeMap::new(), ..self }
    }

    /// The first scripted line, else the goal: what stands for the case where a query is expected.
    pub fn query(&self) -> std::borrow::Cow<'_, str> {
        let goal = || self.brief.as_ref().map_or("", |brief| &brief.goal).into();
        self.script.first().map_or_else(goal, Message::text)
    }
}

/// Whether the tester rates the answers after the talk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rating {
    #[default]
    Off,
    Rated,
    Required,
}

/// Where a case is written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the suite's folder; `None` for the suite file itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: Option<PathBuf>,
    pub line: u32,
}

/// A statement that the grader rules on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub text: String,
    pub expect: Expectation,
}

/// Commands around a trial, run in the suite's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub setup: Option<CommandLine>,
    /// Fails the trial by exiting with 1.
    pub verify: Option<CommandLine>,
    pub teardown: Option<CommandLine>,
}
