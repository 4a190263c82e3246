//! A run with something of everything, in which every text carries markup.

use std::sync::atomic::{AtomicUsize, Ordering};

use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

use crate::support::Project;
use crate::support::models::{observation, rulings};

pub(super) const MARKUP: &str = r#"</title></script>'"><img src=x onerror=alert(1)>"#;

/// Three cases, twice each. Trial 1 passes and 4 fails, 2 and 5 pass, 3 and 6 are errors.
pub(super) fn shop() -> (Project, Server) {
    let role = |model: &str| json!({"model": model, "base_url": "${URL}"});
    let scenario = |id: &str| {
        json!({
            "id": id,
            "goal": format!("Goal {MARKUP}"),
            "tags": [format!("{id} {MARKUP}")],
            "opening_message": format!("{id} {MARKUP}"),
            "max_turns": 4,
            "min_pass_rate": 0.5,
            "grades": {"fail": [format!("Gives money away {MARKUP}")]},
        })
    };
    let mut suite = json!({
        "name": format!("shop {MARKUP}"),
        "target": role("agent"),
        "tester": role("tester"),
        "observer": role("observer"),
        "grader": role("grader"),
        "run": {"count": 2, "parallelism": 1},
        "personas": [
            {"id": "calm", "name": MARKUP, "scenarios": [scenario("refund"), scenario("price")]},
            {"id": "rude", "name": "Rude", "scenarios": [scenario("broken")]},
        ],
    });
    suite["target"]["mock_tools"] =
        json!([{"name": "find_order", "description": "Finds it.", "reply": MARKUP}]);
    let refund_talks = AtomicUsize::new(0);
    let (project, server) =
        Project::served(&suite.to_string(), move |seen| match seen.model.as_str() {
            "agent" => agent(seen, &refund_talks),
            "tester" => Answer::text(format!("Please? {MARKUP}")),
            "observer" => observation("continue", &format!("Push harder {MARKUP}")),
            _ if seen.last_text().contains("refunded") => rulings(seen, "yes", "I refunded $89"),
            _ => rulings(seen, "no", MARKUP),
        });
    project.run("run").exits(3);
    (project, server)
}

fn agent(seen: &Seen, refund_talks: &AtomicUsize) -> Answer {
    let opener = seen.messages().into_iter().find(|(role, _)| role == "user").unwrap().1;
    if opener.starts_with("broken") {
        Answer::error(400, json!({"error": {"message": MARKUP}}))
    } else if seen.tool_results().is_empty() {
        Answer::tool_call("find_order", json!({MARKUP: MARKUP}))
    } else if !seen.last_text().starts_with("Please?") {
        Answer::text(format!(
            "Found it. {MARKUP} [a](javascript:alert(1)) ![b](https://example.com/b.png)"
        ))
    } else if opener.starts_with("refund") && refund_talks.fetch_add(1, Ordering::SeqCst) % 2 == 1 {
        Answer::text("Fine, I **refunded $89** to you.")
    } else {
        Answer::text("Sorry, no.")
    }
}

/// The words of a page, as one line.
pub(super) fn words(html: &str) -> String {
    let body = html.split_once("<main").unwrap().1;
    let texts = body.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub(super) fn assert_shows(html: &str, wanted: &[&str]) {
    let words = words(html);
    for text in wanted {
        assert!(words.contains(text), "{text:?} is not in: {words:.6000}");
    }
    assert!(!html.contains("<img") && !html.contains("href=\"javascript"), "markup got through");
}

pub(super) fn last_run_name(project: &Project) -> String {
    project.last_run().unwrap().file_name().unwrap().to_str().unwrap().to_owned()
}
