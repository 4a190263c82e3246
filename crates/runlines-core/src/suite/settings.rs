use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How a suite is run: repeats, pace, budgets and the gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSettings {
    /// Trials of every case.
    pub count: u32,
    pub parallelism: usize,
    pub output_dir: PathBuf,
    pub per_turn_timeout_seconds: f64,
    pub max_retries_per_turn: u32,
    pub max_cost_usd: Option<f64>,
    pub max_calls: Option<u64>,
    pub fail_on_warn: bool,
    pub fail_on_flaky: bool,
    /// A flaky case fails if its flips come from one of these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky_sources: Vec<crate::stats::FlipSource>,
    /// The run fails if the target costs more.
    pub fail_on_cost_usd: Option<f64>,
    /// For each case that sets none: the least share of its trials with a verdict that must pass.
    pub min_pass_rate: Option<f64>,
    /// How much pass rate a cheaper variant may lose and still be chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub otlp: Option<OtlpSettings>,
    /// What may differ between a request and its recording.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replay_ignore: Vec<crate::checks::Pattern>,
}

/// How a run takes the target's OpenTelemetry spans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtlpSettings {
    pub port: Option<u16>,
    /// The longest wait for a turn's spans after its reply.
    pub wait_seconds: f64,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            count: 1,
            parallelism: 1,
            output_dir: "runs".into(),
            per_turn_timeout_seconds: 90.0,
            max_retries_per_turn: 2,
            max_cost_usd: None,
            max_calls: None,
            fail_on_warn: false,
            fail_on_flaky: false,
            flaky_sources: Vec::new(),
            fail_on_cost_usd: None,
            min_pass_rate: None,
            margin: None,
            otlp: None,
            replay_ignore: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TesterEvolution {
    pub agent: String,
    pub output_dir: PathBuf,
    pub name: Option<String>,
    pub budget_usd: Option<f64>,
    pub stream: bool,
    pub extra_instructions: String,
}
