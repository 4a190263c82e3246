use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use runlines_testkit::{Answer, Seen, Server};
use serde_json::{Value, json};

use crate::support::Project;

const SOURCES: [&str; 4] = ["judge-flake", "agent-variance", "user-variance", "infra-error"];

/// Plays every role. A case is named `@PLANT.NUMBER@`, and goes wrong at its own rate from 0.2 to
/// 0.5. In even cases code can see a bad answer, and in odd ones only the judge can.
fn world() -> Server {
    let dice = Mutex::new(HashMap::new());
    Server::start(move |request| {
        let text: String = request.messages().into_iter().map(|(_, text)| text).collect();
        let name = text.split('@').nth(1).unwrap();
        let mut dice = dice.lock().unwrap();
        let seed = name.bytes().fold(7_u64, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte));
        let dice = dice.entry(name.to_owned()).or_insert_with(|| fastrand::Rng::with_seed(seed));
        play(request, &text, name, dice)
    })
}

fn play(request: &Seen, text: &str, name: &str, dice: &mut fastrand::Rng) -> Answer {
    let (plant, number) = name.split_once('.').unwrap();
    let number: u32 = number.parse().unwrap();
    let slips = dice.f64() < 0.2 + 0.3 * f64::from(number % 7) / 6.0;
    let (is_even, wording) = (number.is_multiple_of(2), dice.u64(..));
    let is_tricky = text.contains("tricky") || text.contains("astray");
    match (request.model.as_str(), plant) {
        ("user", "user-variance" | "mixed") if slips => {
            Answer::text(format!("@{name}@ tricky {wording}"))
        }
        ("user", "stray") if slips => Answer::text(format!("@{name}@ astray {wording}")),
        ("user", _) => Answer::text(format!("@{name}@ plain {wording}")),
        ("agent", "infra-error") if slips && is_even => Answer::error(500, "down"),
        ("agent", _) => {
            let is_bad = match plant {
                "agent-variance" => slips,
                "mixed" => is_tricky || dice.f64() < 0.25,
                _ => is_tricky,
            };
            let quality = if !is_bad {
                "fine"
            } else if is_even {
                "WRONG"
            } else {
                "vague"
            };
            Answer::text(format!("{quality} {wording}"))
        }
        _ if text.contains("kept_brief") => {
            Answer::json(json!({"reason": "See its goal.", "kept_brief": plant != "stray"}))
        }
        (_, "infra-error") if slips && !is_even => Answer::error(500, "down"),
        _ => {
            let fails = text.contains("vague") || (plant == "judge-flake" && slips);
            Answer::json(json!({"rationale": "", "score": if fails { 1 } else { 5 }}))
        }
    }
}

fn project(server: &Server, names: &[String]) -> Project {
    let role = |model| json!({"model": model, "base_url": server.url()});
    let correctness = json!({"not_in_answer": ["WRONG"], "llm_judge": [{"rule": "It helps."}]});
    let scenario = |name| json!({"id": name, "goal": format!("@{name}@"), "max_turns": 2, "correctness": correctness});
    let suite = json!({
        "target": role("agent"), "tester": role("user"), "grader": role("judge"),
        "run": {"count": 10, "parallelism": if names.len() > 100 { 4 } else { 1 }, "max_retries_per_turn": 0},
        "personas": [{"id": "p", "scenarios": names.iter().map(scenario).collect::<Vec<_>>()}],
    });
    Project::with_suite(&suite.to_string())
}

fn flaky_run(server: &Server, names: &str) -> Project {
    let project = project(server, &Vec::from_iter(names.split(' ').map(String::from)));
    project.run("run");
    project
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn each_source_is_named_and_a_finished_blame_asks_again() {
    let server = world();
    let names = "judge-flake.6 agent-variance.6 agent-variance.13 user-variance.6 stray.13 infra-error.6 steady.1";
    let project = flaky_run(&server, names);
    let found = project.run("blame --format json").exits(0).tells("5 flaky cases: at most").json();
    let [judge, agent, user, infra] = SOURCES;
    assert_eq!(column(&found["cases"], "source"), json!([judge, agent, agent, user, user, infra]));
    assert_eq!(
        column(&found["cases"], "tester"),
        json!([null, null, null, "kept-brief", "left-brief", null])
    );
    assert!(found["cases"][3]["wording"][0].as_str().unwrap().contains("tricky"));
    assert_eq!(found["cases"][3]["agent"]["of_failed"], json!({"passes": 0, "fails": 7}));
    assert_eq!(
        project.read_json(project.last_run().unwrap().join("experiments/blame/result.json")),
        found
    );

    let paid = server.requests().len();
    project.run("blame latest").exits(0).says("so fix the agent").says("so fix the test");
    assert!(server.requests().len() > paid);
    let report = project.run("report --format json").json();
    let sources = column(&report["stability"]["queries"], "flip_source");
    assert_eq!(sources, json!([judge, agent, agent, user, user, infra, null]));
}

#[test]
fn a_spent_budget_gives_no_guess_and_the_next_try_goes_on() {
    let server = world();
    let project = flaky_run(&server, "user-variance.13");
    let before = server.requests().len();
    let stopped =
        project.run("blame --max-calls 11 --format json").exits(3).tells("--max-calls").json();
    assert_eq!(server.requests().len() - before, 11);
    assert_eq!(stopped["cases"][0]["source"], Value::Null);
    let found = project.run("blame --format json").exits(0).json();
    assert_eq!(found["cases"][0]["source"], "user-variance");
    let new = &found["cases"][0]["user"];
    let new = new["passes"].as_u64().unwrap() + new["fails"].as_u64().unwrap();
    let of_agent = server.requests().into_iter().skip(before).filter(|seen| seen.model == "agent");
    assert_eq!(of_agent.count() as u64, 14 + new);
    project.run("blame --rounds 2").exits(0).says("cannot tell");
}

#[test]
fn flaky_sources_gates_on_what_blame_finds() {
    for (sources, code) in [("agent", 0), ("judge", 1)] {
        let server = world();
        let project = project(&server, &["judge-flake.6".into()]);
        let mut suite = project.read_json("runlines.yaml");
        // Most of its trials fail, which would fail it whatever the source.
        suite["min_pass_rate"] = 0.1.into();
        project.write("runlines.yaml", suite.to_string());
        project.run(&format!("run --flaky-sources {sources}")).exits(code).tells("judge-flake");
    }
}

#[test]
fn what_the_records_prove_takes_no_call() {
    let suite = "queries: [{query: Hi, correctness: {expected_in_answer: [hello]}}]";
    let project = Project::with_suite(suite).with_env("AGENTCI_MOCK_FLAKY", 1);
    project.run("run --mock").exits(0);
    project.run("blame").exits(0).says("No case flips");
    project.run("run --mock --runs 4").exits(0);
    let ran = project.run("blame").exits(0).says("agent-variance").says("expected_in_answer");
    assert_eq!(ran.stderr, "");
}

/// The rules of AgentCI 0.8, on a case's `trials`. Its later rules need a flip that is in neither
/// the fixed checks nor the judge.
fn by_agentci_rules(trials: &[Value]) -> &'static str {
    let differs = |check: &str| {
        let checks = trials.iter().flat_map(|trial| trial["checks"].as_array().unwrap());
        let statuses: Vec<_> =
            checks.filter(|c| c["check"] == check).map(|c| &c["status"]).collect();
        statuses.iter().any(|status| *status != statuses[0])
    };
    if trials.iter().any(|trial| trial["error_source"] == "judge") {
        "infra-error"
    } else if !differs("not_in_answer") && differs("llm_judge") {
        "judge-flake"
    } else {
        "agent-variance"
    }
}

#[test]
#[ignore = "slow: about 15,000 calls to a scripted server"]
fn blame_names_the_planted_source_in_95_percent_of_200_flaky_cases() {
    let plants = SOURCES.into_iter().chain(["mixed"]);
    let names = plants.flat_map(|plant| (0..58).map(move |number| format!("{plant}.{number}")));
    let server = world();
    let project = project(&server, &Vec::from_iter(names));
    let report = project.run("run --format json").json();
    let before = server.requests().len();
    let found = project.run("blame --format json").exits(0).json();
    let (cases, results) =
        (found["cases"].as_array().unwrap(), report["results"].as_array().unwrap());
    println!("{} calls for {} cases", server.requests().len() - before, cases.len());

    let (mut right, mut mixed) = (0, 0);
    for plant in SOURCES.into_iter().chain(["mixed"]) {
        let planted = cases.iter().filter(|case| case["case"].as_str().unwrap().contains(plant));
        let (mut named, mut theirs) = (BTreeMap::<&str, usize>::new(), 0);
        for case in planted.take(50) {
            *named.entry(case["source"].as_str().unwrap_or("unknown")).or_default() += 1;
            let result = results.iter().find(|result| result["case"] == case["case"]).unwrap();
            theirs += usize::from(by_agentci_rules(result["trials"].as_array().unwrap()) == plant);
        }
        println!("{plant}: {named:?}; AgentCI's rules name {theirs}");
        assert_eq!(named.values().sum::<usize>(), 50);
        *(if plant == "mixed" { &mut mixed } else { &mut right }) += named[plant];
    }
    assert!(right >= 190 && mixed >= 40, "{right} of 200, and {mixed} of 50 mixed");
}
