use runlines_core::checks::CheckResult;

use super::{criteria, rubric, satisfaction};
use crate::calls::Meter;
use crate::trial::{Halt, JudgeTask};

pub(crate) async fn judge(meter: &Meter, task: &JudgeTask) -> Result<Vec<CheckResult>, Halt> {
    match task {
        JudgeTask::Rubric { question, reply } => {
            Ok(vec![rubric::score(meter, question, *reply).await?])
        }
        JudgeTask::Criteria => criteria::rule(meter).await,
        JudgeTask::Satisfaction => {
            Ok(meter.recorder.record().satisfaction.iter().map(satisfaction::result_of).collect())
        }
    }
}
