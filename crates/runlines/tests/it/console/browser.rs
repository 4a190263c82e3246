use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

use crate::agent::stand_in::project;
use crate::support::Serving;
use crate::support::browser::{browse, scripts};

scripts! {
    a_failure_stays_under_its_question_and_can_be_retried: "console/failure",
    a_reply_that_is_not_whole_stays_marked_and_goes_to_the_model: "console/partial",
    plans_and_subagents_outlive_a_stop_a_reload_and_the_server: "console/plans",
    a_broken_plugin_says_that_its_old_version_runs: "console/plugins",
    unsent_text_is_kept_and_tabs_learn_of_each_other: "console/tabs",
    a_call_that_waits_says_so_everywhere_and_who_asks: "console/approval",
    a_search_finds_titles_and_parts_of_words_and_goes_there: "console/search",
    chats_of_format_1_open_whole_and_go_on: "console/format_1",
    an_open_page_equals_a_fresh_one_after_random_actions_and_restarts: "console/random",
}

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

fn shop_assistant(seen: &Seen) -> Answer {
    let messages = seen.messages();
    let asked = messages.iter().rfind(|(role, _)| role == "user").unwrap().1.as_str();
    let result = messages.last().filter(|(role, _)| role == "tool").map(|(_, text)| text);
    match (asked, result) {
        ("Plan the stock count", None) => {
            Answer::tool_call("workflow_execute", json!({"task": "Count the stock"}))
        }
        ("Plan the stock count", _) => {
            Answer::text("There are **14 bikes** in stock:\n\n- 9 road bikes\n- 5 folding bikes")
        }
        ("Save a note", None) => {
            let note = json!({"path": "note.txt", "content": "Order 3 saddles.\u{202e}"});
            Answer::tool_call("fs_write", note)
        }
        ("Save a note", Some(result)) if result.contains("note.txt") => Answer::text("Saved."),
        ("Save a note", _) => Answer::text("I did not save it."),
        ("Wait", _) => Answer::hang(),
        (MARKUP, None) => Answer::tool_call(MARKUP, json!({MARKUP: MARKUP})),
        (MARKUP, _) => Answer::text(MARKUP),
        _ if seen.tool_names().is_empty() => Answer::json(json!([
            {"id": "a", "title": "Count the bikes", "description": "Count."},
            {"id": "b", "title": "Sum them up", "description": "Sum.", "depends_on": ["a"]},
        ])),
        _ => Answer::text("14"),
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_tool_call_is_approved_in_the_console() {
    let model = Server::start(shop_assistant);
    let project = project(&model).with_file("shop.py", "def price():\n    return 10\n");
    let serving = Serving::start(&project, "");
    let note = project.path(".workspace/note.txt").display().to_string();
    browse("console.mjs", &[("URL", &serving.url), ("NOTE", &note), ("MARKUP", MARKUP)]);
}
