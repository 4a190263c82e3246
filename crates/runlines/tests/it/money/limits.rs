use std::time::Duration;

use runlines_testkit::{Answer, Server};

use super::{DIME_MODEL, queries, spend, with_runner};
use crate::support::Project;
use crate::support::models::rulings;

const SLOW: Duration = Duration::from_millis(100);

#[test]
fn a_cost_limit_holds_at_any_parallelism_and_across_resumes() {
    let (project, server) =
        Project::served(&queries(DIME_MODEL, 100), |_| Answer::text("ok").after(SLOW));
    let report = project.run("run -w 100 --max-cost 1 --format json").exits(3).json();
    assert_eq!((server.requests().len(), spend(&report)), (10, (10, Some(1.0))));
    project.run("resume").exits(3);
    project.run("resume --max-cost 5.05").exits(3);
    assert_eq!(server.requests().len(), 51);
    project.run("resume --max-cost 10").exits(0);
    assert_eq!(server.requests().len(), 100);
}

#[test]
fn cheap_first_replies_do_not_open_the_budget_to_dear_ones() {
    let model = "{model: m, base_url: '${URL}', price: {input: 0, output: 100}}";
    let (project, server) = Project::served(&queries(model, 100), |seen| {
        Answer::text("ok").usage(1, if seen.index < 30 { 1 } else { 3000 }).after(SLOW)
    });
    project.run("run -w 100 --max-cost 1").exits(3);
    assert_eq!(server.requests().len(), 30 + 4);
}

#[test]
fn a_cost_limit_holds_for_an_agent_that_calls_in_parallel() {
    // $0.10 at gpt-4o's price.
    let server = Server::start(|_| Answer::text("ok").usage(40_000, 0).after(SLOW));
    let agent = "
from concurrent.futures import ThreadPoolExecutor
def answer(query):
    return list(ThreadPoolExecutor(8).map(ask, [query] * 8))[0]";
    let ran = with_runner(&server, agent, 8).run("run -w 8 --max-cost 1.15 --format json");
    assert_eq!(spend(&ran.exits(3).tells("raise --max-cost").json()), (12, Some(1.2)));
    assert_eq!(server.requests().len(), 12);
}

#[test]
fn a_cost_limit_holds_for_an_agent_that_reports_its_own_spend() {
    let server = Server::start(|_| Answer::text("ok").after(SLOW));
    let agent = "
def answer(query):
    call = {'model': 'm', 'tokens_in': 1, 'tokens_out': 1, 'cost_usd': 0.25}
    said = {'final_output': ask(query, variable='URL')}
    return {'spans': [{'llm_calls': [call]}], 'metadata': said, 'total_llm_calls': 1, 'total_cost_usd': 0.25}";
    let ran = with_runner(&server, agent, 12).run("run -w 12 --max-cost 0.9 --format json");
    assert_eq!(spend(&ran.exits(3).json()), (4, Some(1.0)));
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_captured_model_with_no_price_gets_one_call() {
    let server = Server::start(|_| Answer::text("ok").after(SLOW));
    let project = with_runner(&server, "answer = lambda query: ask(query, 'own-model')", 8);
    project.run("run -w 8 --max-cost 1").exits(3).tells("no known cost");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn blame_under_flaky_sources_spends_from_the_runs_budget() {
    let grader = DIME_MODEL.replace("agent", "grader");
    let suite = format!(
        "target: {DIME_MODEL}\ngrader: {grader}\nqueries: [{{query: Hi, grades: {{pass: [Right.]}}}}]"
    );
    for limit in ["--max-calls 11", "--max-cost 1.05"] {
        let (project, server) = Project::served(&suite, |seen| match seen.model.as_str() {
            "agent" => Answer::text(format!("Reply {}", seen.index)),
            _ => rulings(seen, if seen.index % 4 == 1 { "yes" } else { "no" }, "Reply"),
        });
        let ran =
            project.run(&format!("run -n 4 -w 1 {limit} --flaky-sources agent --format json"));
        assert_eq!(spend(&ran.tells("Experiments on 1").json()), (11, Some(1.1)));
        assert_eq!(spend(&project.run("resume --format json").json()).0, 11);
        assert_eq!(server.requests().len(), 11);
        let report = project.run("resume --max-calls 500 --max-cost 50 --format json").json();
        assert!(server.requests().len() > 11);
        assert_eq!(spend(&report).0, server.requests().len());
    }
}
