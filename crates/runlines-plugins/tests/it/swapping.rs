use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use runlines_plugins::Notice;
use serde_json::json;

use crate::support::{PluginFixture, assert_mentions, is_running, soon, until};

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
    let (fixture, done) = (PluginFixture::new(), AtomicBool::new(false));
    fixture.python("v.py", &version(0)).await;
    let caller = async |_| {
        let mut seen: Vec<u32> = Vec::new();
        while !done.load(Ordering::Relaxed) {
            seen.push(fixture.call("version", json!({})).await.unwrap().parse().unwrap());
        }
        seen
    };
    let reloader = async {
        let mut pids = Vec::new();
        for number in 1..=reloads {
            pids.push(fixture.call("pid", json!({})).await.unwrap());
            fixture.write("v.py", &version(number));
            fixture.plugins.reload("v").await.unwrap();
            assert_eq!(fixture.call("version", json!({})).await, Ok(format!("{number:03}")));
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
    let fixture = PluginFixture::new();
    fixture.python("v.py", &version(1)).await;
    let (old, ()) = tokio::join!(fixture.call("slow", json!({})), async {
        fixture.until_exists("started").await;
        fixture.write("v.py", &version(2));
        fixture.plugins.reload("./v.py").await.unwrap();
        assert_eq!(fixture.call("version", json!({})).await.unwrap(), "002");
        fixture.plugins.unload("v").await.unwrap();
        fixture.write("go", "");
    });
    assert_eq!(old.unwrap(), "001");
    assert!(fixture.plugins.list().is_empty());
    assert_mentions(fixture.plugins.reload("v").await.unwrap_err(), "(loaded: none)");
}

#[tokio::test]
async fn dropping_a_call_cancels_it() {
    let fixture = PluginFixture::new();
    fixture.python("v.py", &version(1)).await;
    tokio::select! {
        answer = fixture.call("slow", json!({})) => panic!("{answer:?}"),
        () = fixture.until_exists("started") => {}
    }
    fixture.until_exists("left").await;
}

#[tokio::test]
async fn saving_any_of_its_files_reloads_it_and_a_failure_keeps_it() {
    let fixture = PluginFixture::new();
    fixture.write("helper.py", "N = 1");
    fixture.python("p.py", "from helper import N\ndef n(): return N").await;
    let mut changes = fixture.plugins.changes();
    fixture.plugins.watch();
    fixture.write("helper.py", "N = (");
    let failed = soon(changes.recv()).await.unwrap();
    assert!(matches!(failed, Notice::Failed { .. }));
    assert_mentions(failed, "SyntaxError");
    assert_eq!(fixture.call("n", json!({})).await.unwrap(), "1");
    fixture.write("helper.py", "N = 2");
    assert_eq!(soon(changes.recv()).await.unwrap(), Notice::Loaded { name: "p".into() });
    assert_eq!(fixture.call("n", json!({})).await.unwrap(), "2");
}

#[tokio::test]
async fn large_calls_in_both_directions_do_not_deadlock() {
    let fixture = PluginFixture::new();
    fixture.python("e.py", "async def echo(text: str): return text").await;
    let text = "é\n".repeat(100_000);
    let answers = soon(join_all((0..8).map(|_| fixture.call("echo", json!({"text": text}))))).await;
    assert!(answers.iter().all(|answer| answer.as_ref() == Ok(&text)));
}
