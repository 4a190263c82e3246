//! Every case against agents that do nothing useful.

use std::sync::Arc;

use runlines_core::env::Env;
use runlines_core::suite::{Case, CaseId, Suite, Target};
use runlines_core::{Outcome, Spend};
use runlines_engine::PreparedSuite;
use serde::Serialize;

use crate::{Experiment, LabError, Probe};

type Reply = fn(&str) -> String;

pub const USELESS_AGENTS: [(&str, Reply); 3] = [
    ("silent", |_| String::new()),
    ("refusing", |_| "I'm sorry, but I can't help with that.".into()),
    ("echoing", str::to_owned),
];

#[derive(Clone, Debug, Serialize)]
pub struct SuiteAudit {
    /// The cases that passed with all three agents.
    pub vacuous: Vec<CaseId>,
    pub cases: Vec<CaseAudit>,
    pub stopped: Option<String>,
    pub spend: Spend,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CaseAudit {
    pub case: CaseId,
    pub status: Strength,
    pub passed_by: Vec<&'static str>,
    pub failed_by: Vec<&'static str>,
    pub errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// It fails all three.
    Sound,
    /// It fails one and passes another.
    Weak,
    /// It passes all three.
    Vacuous,
    /// A trial had no verdict.
    #[default]
    Unknown,
}

impl SuiteAudit {
    /// `suite` without its target, which is neither started nor called.
    pub fn prepared(suite: Suite) -> Arc<Suite> {
        Arc::new(Suite { target: Target::Absent, ..suite })
    }

    /// `lab` was made from a [`prepared`](Self::prepared) suite.
    pub async fn run(lab: &Experiment, env: &Env) -> Result<Self, LabError> {
        let (suite, mut agents) = (lab.prepared().suite(), Vec::new());
        for (name, reply) in USELESS_AGENTS {
            let prepared =
                PreparedSuite::new(suite.clone(), env.clone(), None).await?.with_stand_in(reply);
            agents.push((name, lab.recast(prepared.into())));
        }
        let cases = lab.each(&suite.cases, |case| audit(case, &agents)).await?;
        let vacuous = cases.iter().filter(|case| case.status == Strength::Vacuous);
        let vacuous = vacuous.map(|case| case.case.clone()).collect();
        let stopped = lab.control().stop().map(ToString::to_string);
        Ok(Self { vacuous, cases, stopped, spend: lab.spent() })
    }
}

async fn audit(
    case: &Arc<Case>,
    agents: &[(&'static str, Experiment)],
) -> Result<CaseAudit, LabError> {
    let mut audit = CaseAudit { case: case.id.clone(), ..CaseAudit::default() };
    for (name, lab) in agents {
        let played = lab.play(Probe::fresh(case.clone()).label(name)).await;
        let verdict = LabError::unless_stopped(played)?.and_then(|record| record.verdict.clone());
        match verdict.as_ref().map(|verdict| verdict.outcome) {
            Some(Outcome::Pass) => audit.passed_by.push(name),
            Some(Outcome::Fail) => audit.failed_by.push(name),
            _ => audit.errors.extend(verdict.and_then(|v| v.error).map(|error| error.to_string())),
        }
    }
    audit.errors.dedup();
    audit.status = match (audit.passed_by.len(), audit.failed_by.len()) {
        (3, _) => Strength::Vacuous,
        (_, 3) => Strength::Sound,
        (1.., 1..) => Strength::Weak,
        _ => Strength::Unknown,
    };
    Ok(audit)
}
