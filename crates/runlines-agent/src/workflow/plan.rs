use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(super) const MOST_STEPS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub plan_id: String,
    pub task: String,
    pub status: PlanStatus,
    /// The share of steps that have ended, from 0 to 1.
    pub progress: f64,
    pub steps: Vec<Step>,
    /// The results of the steps that no other step depends on, once the plan is completed.
    pub final_result: Option<String>,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Running,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub title: String,
    pub description: String,
    pub depends_on: Vec<String>,
    pub status: StepStatus,
    pub result: Option<String>,
    /// Why it failed, or why it could not run. A step that was skipped on purpose has none.
    pub error: Option<String>,
    pub max_retries: u32,
    pub retries: u32,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    #[default]
    Pending,
    Running,
    Retrying,
    Completed,
    Failed,
    Skipped,
}

impl Step {
    fn has_ended(&self) -> bool {
        matches!(self.status, StepStatus::Completed | StepStatus::Failed | StepStatus::Skipped)
    }

    fn blocks(&self) -> bool {
        self.has_ended() && self.error.is_some()
    }

    pub(super) fn end(&mut self, status: StepStatus, error: Option<String>) {
        (self.status, self.error, self.finished_at) = (status, error, Some(Timestamp::now()));
    }
}

impl Plan {
    pub(super) fn dependencies<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        self.steps.iter().filter(|other| step.depends_on.contains(&other.id))
    }

    pub(super) fn step_mut(&mut self, id: &str) -> Option<&mut Step> {
        self.steps.iter_mut().find(|step| step.id == id)
    }

    /// Marks as running a step whose dependencies have all ended.
    pub(super) fn start_next(&mut self) -> Option<Step> {
        let is_ready = |step: &Step| {
            step.status == StepStatus::Pending && self.dependencies(step).all(Step::has_ended)
        };
        let index = self.steps.iter().position(is_ready)?;
        let step = &mut self.steps[index];
        (step.status, step.started_at) = (StepStatus::Running, Some(Timestamp::now()));
        Some(step.clone())
    }

    pub(super) fn cancel(&mut self, why: &str) {
        self.status = PlanStatus::Cancelled;
        for step in self.steps.iter_mut().filter(|step| !step.has_ended()) {
            step.end(StepStatus::Skipped, Some(why.to_owned()));
        }
    }

    /// Cancels it if it still reads as running, now that its turn is over.
    pub fn abandon(&mut self) {
        if self.status == PlanStatus::Running {
            self.cancel("the turn ended first");
            self.settle();
        }
    }

    /// Draws the consequences of a change: skips what can no longer run, and ends the plan with
    /// its last step.
    pub(super) fn settle(&mut self) {
        while let Some((index, why)) = self.first_blocked() {
            self.steps[index].end(StepStatus::Skipped, Some(why));
        }
        let ended = self.steps.iter().filter(|step| step.has_ended()).count();
        self.progress = ended as f64 / self.steps.len() as f64;
        if self.status != PlanStatus::Running || ended < self.steps.len() {
            return;
        }
        if self.steps.iter().any(Step::blocks) {
            self.status = PlanStatus::Failed;
            return;
        }
        let is_last = |step: &&Step| self.steps.iter().all(|s| !s.depends_on.contains(&step.id));
        let results: Vec<_> =
            self.steps.iter().filter(is_last).filter_map(|step| step.result.as_deref()).collect();
        (self.status, self.final_result) = (PlanStatus::Completed, Some(results.join("\n\n")));
    }

    fn first_blocked(&self) -> Option<(usize, String)> {
        let waiting =
            self.steps.iter().enumerate().filter(|(_, s)| s.status == StepStatus::Pending);
        waiting.into_iter().find_map(|(index, step)| {
            let cause = self.dependencies(step).find(|other| other.blocks())?;
            Some((index, format!("it depends on {}, which was not completed", cause.id)))
        })
    }
}
