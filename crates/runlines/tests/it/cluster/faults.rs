use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use runlines_engine::event::Event;
use runlines_engine::run::StoredRun;
use runlines_testkit::{Seen, Server};

use super::servers::{Process, Servers, keyed_talks, mixed, sender};
use crate::shards::result_of;
use crate::support::Project;
use crate::support::waiting::until;

const TALKS: usize = 160;
const SLOTS: usize = 4;
const KILLED: &str = "sk-killed-0001";
const FROZEN: &str = "sk-frozen-0002";
const STEADY: &str = "sk-steady-0003";

fn talk_of(seen: &Seen) -> u32 {
    let body = seen.body.to_string();
    let (_, rest) = body.split_once("Opener ").unwrap();
    rest.split('.').next().unwrap().parse().unwrap()
}

/// Polls less eagerly than `until`, since it copies every request.
fn when(models: &Server, condition: impl Fn(&[Seen]) -> bool) {
    until(|| {
        std::thread::sleep(Duration::from_millis(100));
        condition(&models.requests())
    });
}

fn is_relieved(requests: &[Seen], worker: &str) -> bool {
    let mut last_sender = HashMap::new();
    let mut senders = requests.iter().map(|seen| (talk_of(seen), sender(seen)));
    senders.any(|(talk, now)| last_sender.insert(talk, now) == Some(worker) && now != worker)
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_run_that_loses_workers_client_and_servers_ends_as_a_local_one() {
    let suite = keyed_talks(TALKS) + "run: {parallelism: 24}";
    let (calm, calm_models) = Project::served(&suite, mixed);
    let calm = calm.with_env("MODEL_KEY", STEADY);
    calm.run("run").exits(1);
    let needed = calm_models.requests().len();

    let mut servers = Servers::start();
    let models = Server::start(|seen| mixed(seen).after(Duration::from_millis(100)));
    let [killed, frozen, _steady] =
        [KILLED, FROZEN, STEADY].map(|key| servers.worker(&models, key, SLOTS));
    let project = servers.client(&suite);
    let client = servers.spawn(&project, "run");
    let goes_on = || {
        let before = models.requests().len();
        assert!(before < needed - 40, "the run was too short for its faults");
        when(&models, |requests| requests.len() > before + 20);
    };

    let is_busy = |requests: &[Seen], worker| {
        let mut latest = requests.iter().rev().take(12).filter(|seen| sender(seen) == worker);
        latest.any(|seen| seen.model == "tester" && seen.messages().len() < 5)
    };
    when(&models, |requests| requests.len() > 50 && is_busy(requests, KILLED));
    drop(killed);
    when(&models, |requests| is_busy(requests, FROZEN));
    frozen.process.signal("STOP");
    drop(client);
    when(&models, |requests| is_relieved(requests, FROZEN));
    frozen.process.signal("CONT");
    goes_on();
    project.run("status").exits(0);
    let client = Process::of(&mut project.command(["resume"]));
    goes_on();
    servers.restart_postgres(&[]);
    goes_on();
    servers.restart_temporal();
    goes_on();
    client.end().exits(1).run_dir();

    assert_eq!(result_of(&project), result_of(&calm));
    let run = StoredRun::open(&project.last_run().unwrap()).unwrap();
    for trial in run.trials() {
        let history = run.history(trial.id).unwrap();
        let ends = history.iter().filter(|entry| matches!(entry.event, Event::Finished(_)));
        assert_eq!((ends.count(), run.record(trial.id).unwrap().attempts), (1, 1));
    }
    assert!(frozen.project.read("log").contains("another worker has taken the trial over"));

    // A call was in flight if it was its worker's last in the talk before the talk was taken over.
    let (requests, mut lost) = (models.requests(), BTreeMap::<&str, usize>::new());
    let mut talks = HashMap::<u32, Vec<&Seen>>::new();
    for seen in &requests {
        let earlier = talks.entry(talk_of(seen)).or_default();
        if let Some(first) = earlier.iter().position(|earlier| earlier.body == seen.body) {
            let victim = if sender(earlier[first]) == STEADY { seen } else { earlier[first] };
            *lost.entry(sender(victim)).or_default() += 1;
            assert!(victim.index == seen.index || first == earlier.len() - 1);
        }
        earlier.push(seen);
    }
    assert_eq!(requests.len(), needed + lost.values().sum::<usize>());
    assert!(lost.iter().all(|(worker, calls)| *worker != STEADY && *calls <= SLOTS), "{lost:?}");
    assert_eq!(servers.sql("SELECT count(*) FROM runlines.events").stdout, "0\n");
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_server_that_forgot_the_run_is_given_it_again_and_nothing_is_paid_twice() {
    let mut servers = Servers::start();
    let models = Server::start(mixed);
    // A database that an earlier runlines set up.
    servers.sql(include_str!("../../fixtures/cluster-1.sql")).exits(0);
    let project = servers.client(&keyed_talks(6));
    servers.spawn(&project, "run -w 6 --detach").end().exits(3).tells("will wait for a worker");
    let worker = servers.worker(&models, STEADY, SLOTS);
    let ended = "SELECT count(*) FROM runlines.events WHERE body LIKE '{\"finished\"%'";
    until(|| servers.sql(ended).stdout == "6\n");
    let calls = models.requests().len();
    assert_eq!(
        servers.sql("SELECT count(*) FROM runlines.events WHERE body ~ 'sk-'").stdout,
        "0\n"
    );
    drop(worker);
    servers.wipe_temporal();
    let _worker = servers.worker(&models, STEADY, SLOTS);
    let summary = &project.run("resume --format json").exits(1).json()["summary"];
    assert_eq!([&summary["passed"], &summary["failed"], &summary["errors"]], [4, 1, 1]);
    assert_eq!(models.requests().len(), calls);
}
