use super::{Against, CaseFacts, CaseStatus, CaseVerdict, Compared};
use crate::suite::RunSettings;

/// The exit codes of the commands that gate on a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    AgentFailed = 1,
    BadUsage = 2,
    Incomplete = 3,
    Interrupted = 130,
}

/// All that a verdict depends on.
#[derive(Clone, Copy, Debug)]
pub struct RunFacts<'a> {
    pub cases: &'a [CaseFacts<'a>],
    pub settings: &'a RunSettings,
    pub against: Option<Against>,
    /// What the target is known to have cost.
    pub target_cost_usd: f64,
    /// Whether it may have cost more than that.
    pub has_unknown_cost: bool,
    pub was_interrupted: bool,
    /// With more shards than trials, some have nothing to check.
    pub is_shard: bool,
    /// A cluster has the run, and may be further.
    pub is_away: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunVerdict {
    pub exit: Exit,
    /// In the order of the facts.
    pub cases: Vec<CaseVerdict>,
    pub compared: Option<Compared>,
    pub cost_limit: Option<CostLimit>,
}

/// How the target fared under `--fail-on-cost`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CostLimit {
    pub limit_usd: f64,
    pub known_cost_usd: f64,
    pub status: CaseStatus,
}

impl<'a> RunFacts<'a> {
    /// A whole run with no baseline, whose cost is not known.
    pub fn of(cases: &'a [CaseFacts<'a>], settings: &'a RunSettings) -> Self {
        Self {
            cases,
            settings,
            against: None,
            target_cost_usd: 0.0,
            has_unknown_cost: true,
            was_interrupted: false,
            is_shard: false,
            is_away: false,
        }
    }

    fn cost_limit(&self) -> Option<CostLimit> {
        let (limit_usd, known_cost_usd) = (self.settings.fail_on_cost_usd?, self.target_cost_usd);
        let status = if known_cost_usd > limit_usd {
            CaseStatus::Failed
        } else if self.has_unknown_cost {
            CaseStatus::Incomplete
        } else {
            CaseStatus::Passed
        };
        Some(CostLimit { limit_usd, known_cost_usd, status })
    }
}

pub fn decide(run: &RunFacts<'_>) -> RunVerdict {
    let (cases, compared): (Vec<_>, _) = match run.against {
        Some(against) => {
            let (cases, compared) = against.judge(run.cases, run.settings);
            (cases, Some(compared))
        }
        None => (run.cases.iter().map(|case| case.judge(run.settings, 0)).collect(), None),
    };
    let cost_limit = run.cost_limit();
    let shows_nothing = run.is_away || (cases.is_empty() && !run.is_shard);
    let worst = (cases.iter().map(|case| case.gate))
        .chain(compared.iter().map(|compared| compared.status))
        .chain(cost_limit.map(|limit| limit.status))
        .chain(shows_nothing.then_some(CaseStatus::Incomplete))
        .max();
    let is_cut_short = run.cases.iter().any(|case| !case.totals.is_finished());
    let exit = match worst {
        _ if is_cut_short && run.was_interrupted => Exit::Interrupted,
        worst => worst.map_or(Exit::Passed, Exit::from),
    };
    RunVerdict { exit, cases, compared, cost_limit }
}

impl RunVerdict {
    pub fn count(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }

    pub fn count_in_gate(&self, status: CaseStatus) -> usize {
        self.cases.iter().filter(|case| case.gate == status).count()
    }
}

impl From<CaseStatus> for Exit {
    fn from(status: CaseStatus) -> Self {
        match status {
            CaseStatus::Passed => Self::Passed,
            CaseStatus::Incomplete => Self::Incomplete,
            CaseStatus::Failed => Self::AgentFailed,
        }
    }
}
