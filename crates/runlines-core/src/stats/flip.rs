use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What makes a flaky case flip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlipSource {
    AgentVariance,
    JudgeFlake,
    UserVariance,
    InfraError,
    Mixed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flip {
    pub source: FlipSource,
    pub reason: String,
}

impl fmt::Display for FlipSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::AgentVariance => "agent-variance",
            Self::JudgeFlake => "judge-flake",
            Self::UserVariance => "user-variance",
            Self::InfraError => "infra-error",
            Self::Mixed => "mixed",
        })
    }
}

impl FromStr for FlipSource {
    type Err = &'static str;

    /// Takes the first word alone, and AgentCI's names too.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name.trim().to_lowercase().replace('_', "-").as_str() {
            "agent-variance" | "agent" | "real" | "retrieval-variance" => Self::AgentVariance,
            "judge-flake" | "judge" => Self::JudgeFlake,
            "user-variance" | "user" | "sim" | "simulation-variance" => Self::UserVariance,
            "infra-error" | "infra" => Self::InfraError,
            "mixed" => Self::Mixed,
            _ => return Err("unknown flip source; there are agent, judge, user, infra and mixed"),
        })
    }
}
