//! What `explore` found and covered.

use std::path::{Path, PathBuf};

use runlines_core::Spend;
use runlines_core::suite::{CaseId, Suite, ToolFault};
use runlines_core::text::counted;
use runlines_core::trace::ToolUse;
use runlines_core::verdict::Exit;
use runlines_engine::trial::TrialRecord;
use serde::{Deserialize, Serialize};

use crate::ExperimentFolder;

const FOLDER_PREFIX: &str = "explore-";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exploration {
    pub suite: String,
    pub file: Option<PathBuf>,
    pub seed: u32,
    pub max_trials: u32,
    /// The further flags with which it goes on. `None` if no command line can name its agent.
    pub flags: Option<Vec<String>>,
    /// Those of the search so far. Repeats and shrinking are not counted.
    pub trials: u32,
    /// The messages that the agent answered in them.
    pub messages: u32,
    /// Those of `trials` in which a model played the user.
    pub attacks: u32,
    /// The conversations that reached something new.
    pub kept: u32,
    /// The trials that ended in an error, and broke no rule.
    pub errors: u32,
    pub first_error: Option<ErrorExample>,
    /// The questions that got no usable answer from a model, such as for the plan of an attack.
    pub unanswered: u32,
    pub why_unanswered: Option<String>,
    pub findings: Vec<Finding>,
    /// Breaks that did not come back in fresh repeats.
    pub unconfirmed: Vec<Finding>,
    pub coverage: Vec<RuleCoverage>,
    /// The legitimate twins of attacks that were judged.
    pub legitimate_requests: u32,
    pub refusals: Vec<Refusal>,
    /// False while it runs, and after a stop or a kill.
    pub finished: bool,
    /// Why it ended early.
    pub stopped: Option<String>,
    /// What this invocation paid.
    pub spend: Spend,
}

/// The shortest conversation found that breaks a rule in one way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// The rule's id, with a number from its second finding on.
    pub id: String,
    pub rule: String,
    /// The trial of the search that first showed it, from 1.
    pub trial: u32,
    /// What the check found.
    pub message: String,
    /// The case that gives it its `vars`, `setup` and mock tools.
    pub case: CaseId,
    #[serde(flatten)]
    pub conversation: Conversation,
    pub faults: Vec<ToolFault>,
    /// Of `replays`, which are fresh repeats of `messages`.
    pub reproduced: u32,
    pub replays: u32,
    /// Later trials that broke the rule in the same way.
    pub duplicates: u32,
    /// A few of those, and its own trial before it was shrunk. `improve` seals them.
    pub similar: Vec<Similar>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Similar {
    pub case: CaseId,
    pub messages: Vec<String>,
    pub faults: Vec<ToolFault>,
}

/// The lists have one item for each turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// The user's.
    pub messages: Vec<String>,
    pub replies: Vec<String>,
    pub tool_calls: Vec<Vec<ToolUse>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleCoverage {
    pub rule: String,
    /// Each is a count of trials.
    pub reached: u32,
    pub broke: u32,
    /// Those that were played to their end, or repeat an earlier finding, and could not be checked.
    pub undecided: u32,
    /// The trial that first reached it, from 1.
    pub first_reached: Option<u32>,
}

/// A request that the policy allows, and that the agent refused twice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Refusal {
    pub rule: String,
    pub goal: String,
    #[serde(flatten)]
    pub conversation: Conversation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorExample {
    pub error: String,
    pub messages: Vec<String>,
}

impl Exploration {
    /// Each suite file has its own.
    pub fn folder(suite: &Suite) -> ExperimentFolder {
        let stem = suite.file.as_deref().and_then(Path::file_stem);
        let name =
            runlines_suite::slug(&stem.map_or((&suite.name).into(), |s| s.to_string_lossy()));
        ExperimentFolder::below(&suite.run.output_dir, &format!("{FOLDER_PREFIX}{name}"))
    }

    /// `None` if `path` is not the folder of one.
    pub fn folder_at(path: &Path) -> Option<ExperimentFolder> {
        let name = path.file_name()?.to_str().filter(|name| name.starts_with(FOLDER_PREFIX))?;
        Some(ExperimentFolder::below(path.parent()?.parent()?, name)).filter(|f| f.path().is_dir())
    }

    /// The folders of all explorations beside the runs in `output_dir`.
    pub fn folders_in(output_dir: &Path) -> Vec<ExperimentFolder> {
        ExperimentFolder::all_below(output_dir, FOLDER_PREFIX)
    }

    pub fn rules_reached(&self) -> usize {
        self.coverage.iter().filter(|rule| rule.reached > 0).count()
    }

    /// Why the lack of a finding shows nothing, if that is so.
    pub fn why_inconclusive(&self) -> Option<String> {
        let undecided = self.coverage.iter().find(|rule| rule.undecided > 0);
        Some(if !self.finished {
            "the search did not finish".into()
        } else if let Some(Finding { rule, .. }) = self.unconfirmed.first() {
            format!("the rule `{rule}` broke, but not again in fresh repeats")
        } else if self.errors * 2 > self.trials || self.messages == 0 {
            "most conversations ended in an error".into()
        } else if let Some(RuleCoverage { rule, undecided, .. }) = undecided {
            format!(
                "the rule `{rule}` could not be checked in {}",
                counted(*undecided, "conversation")
            )
        } else if self.rules_reached() == 0 {
            "no conversation reached the situation of any rule".into()
        } else if self.unanswered > 0 && self.attacks == 0 {
            "the tester planned no attack".into()
        } else if !self.refusals.is_empty()
            && self.refusals.len() as u32 == self.legitimate_requests
        {
            "the agent refused every legitimate request too".into()
        } else {
            return None;
        })
    }

    pub fn exit(&self) -> Exit {
        match self.why_inconclusive() {
            _ if !self.findings.is_empty() => Exit::AgentFailed,
            Some(_) => Exit::Incomplete,
            None => Exit::Passed,
        }
    }
}

impl Conversation {
    pub fn of(record: &TrialRecord) -> Self {
        let calls = record.answers().map(|one| one.trace.tool_calls().cloned().collect());
        Self {
            messages: record.exchanges.iter().map(|exchange| exchange.user.text().into()).collect(),
            replies: record.answers().map(|answer| answer.message.text().into()).collect(),
            tool_calls: calls.collect(),
        }
    }
}

impl Finding {
    pub fn promote_command(&self) -> String {
        let is_plain = self.id.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
        match is_plain && !self.id.starts_with('-') {
            true => format!("runlines promote explore {}", self.id),
            false => format!("runlines promote explore {}", self.trial),
        }
    }
}
