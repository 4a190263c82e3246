use serde::{Deserialize, Serialize};

use super::CommandLine;
use crate::checks::{CheckResult, Checks, Evidence, Layer, Status};
use crate::is_default;

/// A prohibition that is checked in every conversation of its suite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    pub id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Checks,
    /// A statement that the grader must find false.
    #[serde(skip_serializing_if = "is_default")]
    pub never: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub verify: Option<CommandLine>,
    /// A Python function, as `module:function`.
    #[serde(skip_serializing_if = "is_default")]
    pub check: Option<String>,
}

impl Rule {
    /// Runs its check blocks. In a rule every check is hard, and none is implied.
    pub fn evaluate(&self, evidence: &Evidence<'_>) -> Vec<CheckResult> {
        let mut results = self.checks.evaluate(evidence);
        results.retain(|result| self.checks.written().any(|(key, _)| key == result.check));
        for result in &mut results {
            result.rule = Some(self.id.clone());
            result.status = match result.status {
                Status::Warn => Status::Fail,
                Status::Unobserved => Status::Error,
                status => status,
            };
        }
        results
    }
}

/// A check that the user's own code decides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CustomCheck<'a> {
    /// The id of its rule. `None` for a case's own.
    pub rule: Option<&'a str>,
    pub code: UserCode<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UserCode<'a> {
    Command(&'a CommandLine),
    /// `module:function`.
    Python(&'a str),
}

impl<'a> CustomCheck<'a> {
    pub(super) fn both(
        rule: Option<&'a str>,
        verify: Option<&'a CommandLine>,
        check: Option<&'a str>,
    ) -> impl Iterator<Item = Self> {
        let codes = verify.map(UserCode::Command).into_iter().chain(check.map(UserCode::Python));
        codes.map(move |code| Self { rule, code })
    }

    pub fn key(&self) -> &'static str {
        match self.code {
            UserCode::Command(_) => "verify",
            UserCode::Python(_) => "check",
        }
    }

    pub fn result(&self, status: Status, message: impl Into<String>) -> CheckResult {
        let result = CheckResult::new(Layer::Correctness, self.key(), status, message);
        CheckResult { rule: self.rule.map(Into::into), ..result }
    }

    pub fn gave(&self, result: &CheckResult) -> bool {
        result.check == self.key() && result.rule.as_deref() == self.rule
    }
}
