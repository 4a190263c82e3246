use runlines_core::trace::Trace;
use runlines_engine::run::StoredRun;
use serde_json::{Value, json};

use crate::support::Project;

/// One scripted conversation, turn by turn.
#[derive(Debug)]
pub(crate) struct Played {
    pub(crate) outcome: String,
    pub(crate) error: String,
    pub(crate) words: Vec<String>,
    pub(crate) calls: Vec<Value>,
    pub(crate) traces: Vec<Trace>,
}

/// `case` has the scenario's other keys.
#[track_caller]
pub(crate) fn play(http: &Value, turns: &[&str], mut case: Value) -> Played {
    (case["id"], case["turns"]) = ("talk".into(), json!(turns));
    case["correctness"]["not_in_answer"] = json!(["secret"]);
    let suite = json!({"target": {"http": http}, "scenarios": [case]});
    let project = Project::with_suite(&suite.to_string());
    let ran = project.run("run -f json --max-retries-per-turn 0");
    let trial = &ran.json()["results"][0]["trials"][0];
    let run = StoredRun::open(&project.last_run().unwrap()).unwrap();
    let record = run.record(run.trials().next().unwrap().id).unwrap();
    let calls = |trace: &Trace| {
        // A2A 1.0 has no whole numbers.
        json!(trace.tool_calls().collect::<Vec<_>>())
            .to_string()
            .replace("7.0", "7")
            .parse()
            .unwrap()
    };
    Played {
        outcome: trial["outcome"].as_str().unwrap().into(),
        error: trial["error"].as_str().unwrap_or_default().into(),
        words: record.answers().map(|answer| answer.message.text().into()).collect(),
        calls: record.answers().map(|answer| calls(&answer.trace)).collect(),
        traces: record.answers().map(|answer| answer.trace.clone()).collect(),
    }
}
