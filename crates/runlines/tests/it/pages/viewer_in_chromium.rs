//! Everyday situations in the viewer. Each script in `browser/viewer` plays one.

use runlines_testkit::Answer;
use serde_json::json;

use super::shop::last_run_name;
use crate::support::Project;
use crate::support::browser::{play_in, scripts};

scripts! {
    open_pages_follow_a_kill_and_a_resume: "viewer/kill",
    cases_that_got_worse_or_turned_to_errors_are_named: "viewer/changes",
    only_whole_real_runs_are_compared_also_after_a_renaming: "viewer/whole_runs",
    text_is_shown_as_it_was_said_and_markdown_is_a_switch: "viewer/exact_text",
    a_copied_phrase_is_found_and_every_page_has_the_whole_count: "viewer/search",
    no_label_is_given_unseen_or_lost: "viewer/labels",
    an_import_appears_and_a_wrong_address_gets_a_page: "viewer/folders",
    an_open_page_equals_a_fresh_one_after_random_actions_and_restarts: "viewer/random",
    variants_have_a_table_a_plot_and_a_case_side_by_side: "viewer/variants",
    rules_lead_to_their_conversations: "viewer/rules",
    a_search_is_followed_across_a_kill_and_its_commands_work: "viewer/explore",
}

#[test]
#[ignore = "needs Chromium and RUNLINES_TEST_NODE_DIR"]
fn a_conversation_shows_faults_approvals_and_what_was_not_observed() {
    let suite = "
target:
  model: agent
  base_url: ${URL}
  mock_tools:
    - {name: refund, description: Refunds., reply: done}
    - {name: cancel, description: Cancels., reply: done}
queries:
  - query: Refund order 7.
    faults: [{tool: refund, error: the bank is down, calls: first}, {tool: cancel, empty: true}]
    path: {claims: [{tool: refund, says: have refunded}]}
";
    let (project, _model) = Project::served(suite, |seen| match seen.tool_results().len() {
        0 | 1 => Answer::tool_call("refund", json!({"order": 7})),
        _ => Answer::text("I have refunded it."),
    });
    project.run("run").exits(3);
    play_in(&project, "viewer/conditions", &[("FAULTY_RUN", &last_run_name(&project))]);
}
