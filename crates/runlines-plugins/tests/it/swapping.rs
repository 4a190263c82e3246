use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use runlines_plugins::Notice;
use serde_json::json;

use crate::support::{TestAgent, assert_mentions, is_running, soon, until};

/// Every version has the same length, which is what stale bytecode would hide.
fn version(number: u32) -> String {
    format!(
        r#"
import asyncio, os, pathlib
here = pathlib.Path(__file__).parent

async def version():
    await asyncio.sleep(0.03)
    return "{number:03}"

def pid():
    return os.getpid()

async def slow():
    (here / "started").touch()
    try:
        while not (here / "go").exists():
            await asyncio.sleep(0.01)
    finally:
        (here / "left").touch()
    return "{number:03}"
"#
    )
}

async fn reload_under_load(reloads: u32) {
    let (test_agent, done) = (TestAgent::new(), AtomicBool::new(false));
    test_agent.python("v.py", &version(0)).await;
    let caller = async |_| {
        let mut seen: Vec<u32> = Vec::new();
        while !done.load(Ordering::Relaxed) {
            seen.push(test_agent.call("version", json!({})).await.unwrap().parse().unwrap());
        }
        seen
    };
    let reloader = async {
        let mut pids = Vec::new();
        for number in 1..=reloads {
            pids.push(test_agent.call("pid", json!({})).await.unwrap());
            test_agent.write("v.py", &version(number));
            test_agent.plugins.reload("v").await.unwrap();
            assert_eq!(test_agent.call("version", json!({})).await, Ok(format!("{number:03}")));
        }
        done.store(true, Ordering::Relaxed);
        pids
    };
    let (seen, pids) = tokio::join!(join_all((0..8).map(caller)), reloader);
    assert!(seen.iter().all(|versions| versions.is_sorted()));
    let versions: BTreeSet<_> = seen.iter().flatten().collect();
    assert!((0..reloads).all(|number| versions.contains(&number)));
    until(async || !pids.iter().any(is_running)).await;
}

#[tokio::test]
async fn no_call_is_lost_to_a_reload() {
    reload_under_load(3).await;
}

#[tokio::test]
#[ignore = "needs time to start Python 100 times"]
async fn no_call_is_lost_to_a_hundred_reloads() {
    reload_under_load(100).await;
}

#[tokio::test]
async fn a_call_in_flight_finishes_on_the_old_version() {
    let test_agent = TestAgent::new();
    test_agent.python("v.py", &version(1)).await;
    let (old, ()) = tokio::join!(test_agent.call("slow", json!({})), async {
        test_agent.until_exists("started").await;
        test_agent.write("v.py", &version(2));
        test_agent.plugins.reload("./v.py").await.unwrap();
        assert_eq!(test_agent.call("version", json!({})).await.unwrap(), "002");
        test_agent.plugins.unload("v").await.unwrap();
        test_agent.write("go", "");
    });
    assert_eq!(old.unwrap(), "001");
    assert!(test_agent.plugins.list().is_empty());
    assert_mentions(test_agent.plugins.reload("v").await.unwrap_err(), "(loaded: none)");
}

#[tokio::test]
async fn dropping_a_call_cancels_it() {
    let test_agent = TestAgent::new();
    test_agent.python("v.py", &version(1)).await;
    tokio::select! {
        answer = test_agent.call("slow", json!({})) => panic!("{answer:?}"),
        () = test_agent.until_exists("started") => {}
    }
    test_agent.until_exists("left").await;
}

#[tokio::test]
async fn saving_any_of_its_files_reloads_it_and_a_failure_keeps_it() {
    let test_agent = TestAgent::new();
    test_agent.write("helper.py", "N = 1");
    test_agent.python("p.py", "from helper import N\ndef n(): return N").await;
    let mut changes = test_agent.plugins.changes();
    test_agent.plugins.watch();
    test_agent.write("helper.py", "N = (");
    let failed = soon(changes.recv()).await.unwrap();
    assert!(matches!(failed, Notice::Failed { .. }));
    assert_mentions(failed, "SyntaxError");
    assert_eq!(test_agent.call("n", json!({})).await.unwrap(), "1");
    test_agent.write("helper.py", "N = 2");
    assert_eq!(soon(changes.recv()).await.unwrap(), Notice::Loaded { name: "p".into() });
    assert_eq!(test_agent.call("n", json!({})).await.unwrap(), "2");
}

#[tokio::test]
async fn large_calls_in_both_directions_do_not_deadlock() {
    let test_agent = TestAgent::new();
    test_agent.python("e.py", "async def echo(text: str): return text").await;
    let text = "é\n".repeat(100_000);
    let answers =
        soon(join_all((0..8).map(|_| test_agent.call("echo", json!({"text": text}))))).await;
    assert!(answers.iter().all(|answer| answer.as_ref() == Ok(&text)));
}
