use runlines_testkit::{Answer, Seen};
use serde_json::json;

use crate::support::Project;
use crate::support::models::{ROLES, calls_to};

fn suite(satisfaction: &str, forbidden: &str) -> String {
    format!(
        "{ROLES}
defaults:
  dimensions: {{clarity: Easy to follow., tone: Is kind.}}
  correctness: {{not_in_answer: [{forbidden}]}}
personas:
  - id: pat
    description: Hates waiting.
    scenarios: [{{id: s, turns: [One., Two.], satisfaction: {satisfaction}}}]
"
    )
}

fn play(seen: &Seen) -> Answer {
    let rated = |evaluation| json!({"evaluation": evaluation, "reason": "So."});
    match seen.model.as_str() {
        "agent" => Answer::text("Reply."),
        "tester" => Answer::json(
            json!({"r1": rated("Satisfactory"), "r2": rated("wrong"), "overall": rated("incomplete")}),
        ),
        _ => Answer::json(json!({"d1": {"score": 5, "rationale": "Plain."}, "d2": {"score": 2}})),
    }
}

#[test]
fn ratings_and_scores_are_kept_and_decide_nothing_unless_required() {
    let (project, server) = Project::served(&suite("rated", "oops"), play);
    let trial = &project.run("run --format json").exits(0).json()["results"][0]["trials"][0];
    assert_eq!(trial["satisfaction"]["answers"][1]["evaluation"], "wrong");
    assert_eq!(
        trial["dimensions"][0],
        json!({"dimension": "clarity", "score": 5, "reason": "Plain."})
    );
    let asked = |model| {
        calls_to(&server, model)
            .iter()
            .map(|seen| format!("{:?}", seen.messages()))
            .collect::<Vec<_>>()
    };
    assert!(
        matches!(&asked("tester")[..], [only] if only.contains("Hates waiting.") && only.contains("ROUND r2"))
    );
    assert!(matches!(&asked("grader")[..], [only] if only.contains("d2: tone. Is kind.")));

    let session = &project.run("diagnose").json()["sessions"][0];
    let facts = ["satisfied", "persona_evals", "issues", "composite", "grade", "resolution"]
        .map(|key| &session[key]);
    let issues = ["self_grade_regression", "wrong_answer"];
    assert_eq!(
        json!(facts),
        json!([false, ["satisfactory", "wrong"], issues, 0.625, "C", "partial"])
    );
    project.run("data -o charts").exits(0);
    assert_eq!(
        project.read_json("charts/radar.json"),
        json!({"series": {"#1 pat": {"clarity": 1.0, "tone": 0.25}}})
    );

    project.write("runlines.yaml", suite("required", "oops"));
    project.run("regrade").exits(1).tells("the user rated the talk incomplete");
    project.run("run --mock").tells("MOCK");
}

#[test]
fn an_unusable_rating_is_an_error_that_hides_no_failure() {
    let mute = |seen: &Seen| if seen.model == "tester" { Answer::text("No.") } else { play(seen) };
    let (project, _server) = Project::served(&suite("rated", "oops"), mute);
    project.run("run").exits(3).tells("tester error");
    project.write("runlines.yaml", suite("rated", "Reply"));
    project.run("run").exits(1);
    project.write(
        "runlines.yaml",
        "target: {model: m}\nqueries: [{query: Hi, satisfaction: required}]",
    );
    project.run("validate").tells("no tester");
}
