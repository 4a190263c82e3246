use std::collections::HashSet;
use std::time::Duration;

use runlines_testkit::Server;

use super::servers::{Servers, keyed_talks};
use crate::support::models::usual;
use crate::support::waiting::until;

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_gentle_stop_of_a_worker_the_client_or_the_workflow_repeats_no_call() {
    const TALKS: usize = 40;
    let servers = Servers::start();
    let models = Server::start(|seen| usual(seen).after(Duration::from_millis(150)));
    let goes_on = || {
        let before = models.requests().len();
        until(|| models.requests().len() > before + 10);
    };
    let [leaving, _staying] = ["sk-a", "sk-b"].map(|key| servers.worker(&models, key, 4));
    let project = servers.client(&keyed_talks(TALKS));

    let client = servers.spawn(&project, "run -w 8 -v");
    goes_on();
    leaving.process.signal("TERM");
    leaving.process.end().exits(0);
    goes_on();
    client.signal("INT");
    client.end().exits(130).tells("Reply 2 to Opener 1.");
    let paid = project.run("report --format json").json()["spend"]["total"]["calls"].clone();
    assert_eq!(paid, models.requests().len());

    let client = servers.spawn(&project, "resume");
    goes_on();
    let round = servers.sql("SELECT run || '-' || round FROM runlines.rounds").stdout;
    servers.ask_temporal(&format!("workflow cancel -w runlines-{}", round.trim())).exits(0);
    client.end().exits(130);

    // A lower budget replaces the one that the cluster is playing under.
    servers.spawn(&project, "resume --detach").end().exits(3).tells("`runlines resume` attaches");
    goes_on();
    project.run("resume --max-calls 5").exits(3).tells("the budget of 5 calls is spent");
    assert!(models.requests().len() < TALKS * 9);

    let project = project.with_env("URL", models.url()).with_env("MODEL_KEY", "sk-here");
    project.run("resume --max-calls 1000 -w 40").exits(0);
    let bodies: HashSet<_> = models.requests().into_iter().map(|seen| seen.body).collect();
    assert_eq!((models.requests().len(), bodies.len()), (TALKS * 9, TALKS * 9));
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_run_whose_cluster_is_gone_is_played_here_only_when_told_to() {
    let (servers, models) = (Servers::start(), Server::start(usual));
    let project = servers.client(&keyed_talks(2));
    let project = project.with_env("URL", models.url()).with_env("MODEL_KEY", "sk-here");
    servers.spawn(&project, "run --detach").end().exits(3).run_dir();
    servers.sql("DROP SCHEMA runlines CASCADE").exits(0);
    project.run("resume").exits(3).tells("does not have the run's trials");
    servers.sql("UPDATE runlines.format SET version = 3").exits(0);
    project.run("resume").exits(2).tells("format 3").tells("upgrade runlines");
    drop(servers);
    project.run("resume").exits(2).tells("cannot use Temporal at 127.0.0.1");
    assert!(models.requests().is_empty());
    project.run("resume --local").exits(0);
}
