use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runlines_testkit::{Answer, Server};

use super::servers::{Servers, Worker, keyed_talks, sender};
use crate::support::models::usual;

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn budgets_rate_limits_and_parallelism_hold_across_workers() {
    const LATENCY: Duration = Duration::from_millis(50);
    let servers = Servers::start();
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = arrivals.clone();
    let models = Server::start(move |seen| {
        log.lock().unwrap().push(Instant::now());
        usual(seen).after(LATENCY)
    });
    let _workers: [Worker; 3] = ["sk-a", "sk-b", "sk-c"].map(|key| servers.worker(&models, key, 2));
    let taken = || std::mem::take(&mut *arrivals.lock().unwrap());

    let project = servers.client(&keyed_talks(12));
    servers.spawn(&project, "run -w 6 --max-calls 50").end().exits(3).tells("50 calls is spent");
    assert_eq!(taken().len(), 50);
    assert!(models.requests().iter().map(sender).collect::<HashSet<_>>().len() > 1);
    servers.spawn(&project, "resume --max-calls 1000").end().exits(0);
    assert_eq!(taken().len(), 12 * 9 - 50);

    let priced = "MODEL_KEY, price: {input: 1000, output: 1000}";
    let project = servers.client(&keyed_talks(12).replace("MODEL_KEY", priced));
    let whole = servers.spawn(&project, "run -w 6 --format json").end().exits(0).json();
    let half = whole["spend"]["total"]["cost_usd"].as_f64().unwrap() / 2.0;
    let line = format!("run -w 6 --format json --max-cost {half}");
    let cut = servers.spawn(&project, &line).end().exits(3).tells("raise --max-cost").json();
    let spent = cut["spend"]["total"]["cost_usd"].as_f64().unwrap();
    assert!((half - 1e-9..1.5 * half).contains(&spent), "{spent} of {half}");

    taken();
    let paced = keyed_talks(6).replace("MODEL_KEY", "MODEL_KEY, requests_per_minute: 900");
    let started = Instant::now();
    servers.spawn(&servers.client(&paced), "run -w 6").end().exits(0);
    let times = taken();
    assert_eq!(times.len(), 54);
    assert!(times.iter().zip(0..).all(|(at, n)| *at - started >= n * Duration::from_secs(1) / 15));

    servers.spawn(&servers.client(&keyed_talks(3)), "run -w 1").end().exits(0);
    assert!(taken().windows(2).all(|pair| pair[1] - pair[0] >= LATENCY));
}

/// Sixty cases of one call, which costs $0.10.
fn dimes() -> String {
    let case = |n| format!("  - {{query: Q{n}, correctness: {{exact_match: ok}}}}\n");
    "target: {model: m, base_url: '${URL}', price: {input: 10000, output: 0}}\nqueries:\n"
        .to_owned()
        + &(0..60).map(case).collect::<String>()
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_cost_limit_holds_at_any_parallelism_in_a_database_of_format_1() {
    let servers = Servers::start();
    servers.sql(include_str!("../../../../runlines-cluster/src/store/schema.sql")).exits(0);
    servers
        .sql("INSERT INTO runlines.rounds VALUES (7, 'old', '0', '{}', 1, NULL, 3, 0.5)")
        .exits(0);
    let models = Server::start(|_| Answer::text("ok").after(Duration::from_millis(300)));
    let _workers: [Worker; 3] =
        ["sk-a", "sk-b", "sk-c"].map(|key| servers.worker(&models, key, 20));
    let project = servers.client(&dimes());
    servers.spawn(&project, "run -w 60 --max-cost 1").end().exits(3).tells("raise --max-cost");
    assert_eq!(models.requests().len(), 10);
    servers.spawn(&project, "resume --max-cost 4.05").end().exits(3);
    assert_eq!(models.requests().len(), 41);
    let old = "SELECT format.version, run, calls, cost FROM runlines.format, runlines.rounds WHERE round = 7";
    assert_eq!(servers.sql(old).stdout, "2|old|3|0.5\n");
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn the_money_that_a_lost_worker_held_does_not_block_the_rest() {
    let servers = Servers::start();
    let models =
        Server::start(|seen| if seen.index == 0 { Answer::hang() } else { Answer::text("ok") });
    let lost = servers.worker(&models, "sk-a", 4);
    let project = servers.client(&dimes());
    let run = servers.spawn(&project, "run -w 8 --max-cost 100");
    crate::support::waiting::until(|| models.requests().len() == 1);
    drop(lost);
    let _worker = servers.worker(&models, "sk-b", 4);
    run.end().exits(0);
    assert_eq!(models.requests().len(), 61);
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_worker_uses_its_own_copy_of_the_code_and_says_what_it_lacks() {
    let suite = "agent: shop\nrunner: shop:answer\nqueries:\n  \
        - {query: Who?, correctness: {expected_in_answer: [the worker]}}";
    let servers = Servers::start();
    let models = Server::start(usual);
    let home = servers.client("").with_file("evals/shop.yaml", suite);
    let worker = Worker::start(home, &format!("--cluster {}", servers.address()));
    let project = servers.client(&keyed_talks(2)).with_file("evals/shop.yaml", suite);

    servers.spawn(&project, "run").end().exits(3).tells("on the worker").tells("URL");
    servers.spawn(&project, "run evals/shop.yaml -n 3").end().exits(3).tells("shop");
    worker.project.write("evals/shop.py", "def answer(query):\n    return 'the worker'\n");
    servers.spawn(&project, "resume").end().exits(0);
    project.run("report --format baseline -o main.json").exits(0);
    assert!(models.requests().is_empty());

    // A case that has broken gets further stages.
    worker.project.write("evals/shop.py", "def answer(query):\n    return 'nobody, now'\n");
    let line = "run evals/shop.yaml --against main.json --adaptive --format json";
    let there = servers.spawn(&project, line).end();
    project.write("evals/shop.py", worker.project.read("evals/shop.py"));
    let here = project.run(line).exits(there.code).json();
    assert_eq!(there.json()["summary"], here["summary"]);
    assert!(here["summary"]["trials"]["total"].as_u64().unwrap() > 2, "{here}");
}
