//! Choosing a back end, and the container command line. `PATH` contains only stand-ins.

use std::fs;
use std::path::Path;
use std::process::Command;

use runlines_core::env::Env;
use runlines_tools::{Exec, sandbox};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{assert_refused, call, eventually, put};

/// Logs its arguments. `info` and `image` answer from files, and `run` runs its input as a script.
const STAND_IN: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
echo "$*" >> "$0.log"
case $1 in
  info | image) cat "$0.$1" ;;
  pull) touch "$0.image" ;;
  run) code=$(cat); case $code in import*) echo 3.11.0 ;; *) eval "$code" ;; esac ;;
esac
"#;

fn with_stand_ins() -> (TempDir, Env) {
    let home = tempdir().unwrap();
    let script = put(home.path(), "script", STAND_IN);
    for name in ["docker", "podman"] {
        // Written by another process: a file that this one has had open can be too busy to run.
        let copied = Command::new("install").arg(&script).arg(home.path().join(name)).status();
        assert!(copied.unwrap().success());
    }
    let env = Env::from_iter([("PATH", home.path().to_str().unwrap())]);
    (home, env)
}

fn log(home: &Path, engine: &str) -> String {
    fs::read_to_string(home.join(format!("{engine}.log"))).unwrap_or_default()
}

async fn shell(exec: &Exec, command: &str) -> Result<String, String> {
    call(exec, "shell_exec", json!({"command": command})).await
}

#[tokio::test]
async fn with_no_sandbox_nothing_runs() {
    let (home, env) = with_stand_ins();
    let exec = Exec::new(home.path().into(), &env);
    let refusal = shell(&exec, "echo ran").await;
    for why in ["`docker info` failed", "`podman info` failed", "RUNLINES_SANDBOX=host"] {
        assert_refused(refusal.clone(), why);
    }
    assert_refused(shell(&exec, &"x".repeat(100_001)).await, "over 100000 characters");
    for variable in ["PYHARNESS_SANDBOX", "RUNLINES_SANDBOX", "RUNLINES_SANDBOX_TIMEOUT"] {
        let check = sandbox::check(&Env::from_iter([(variable, "off")])).await;
        assert_refused(check, &format!("{variable} is `off`"));
    }
}

#[tokio::test]
async fn docker_is_given_every_limit() {
    let (home, env) = with_stand_ins();
    put(home.path(), "docker.info", "");
    let exec = Exec::new(home.path().join("a,\"b"), &env);
    assert_refused(shell(&exec, "echo hi").await, "run `runlines sandbox init`");
    assert_eq!(sandbox::check(&env).await.unwrap(), "docker, Python 3.11.0");
    assert_eq!(shell(&exec, "echo hi").await.unwrap(), "hi\n");

    let log = log(home.path(), "docker");
    let (_, line) = log.lines().last().unwrap().split_once(" --pull").unwrap();
    let user = std::os::unix::fs::MetadataExt::uid(&home.path().metadata().unwrap());
    let (limits, command) = line.split_once(&format!(" --user={user}:")).unwrap();
    assert_eq!(
        limits.replace(home.path().to_str().unwrap(), "HOME"),
        "=never --network=none --read-only --cap-drop=ALL --security-opt=no-new-privileges \
         --log-driver=none --tmpfs=/tmp:size=67108864 --memory=268435456 --memory-swap=268435456 \
         --cpus=0.5 --pids-limit=64 --ulimit=fsize=268435456 \
         --mount=type=bind,\"source=HOME/a,\"\"b/python_exec\",target=/work --workdir=/work"
    );
    assert_eq!(
        command.split_once(' ').unwrap().1,
        "docker.io/library/python:3.11-slim env -i PATH=/usr/local/bin:/usr/bin:/bin HOME=/tmp \
         LANG=C.UTF-8 timeout --signal=KILL 31 sh -c eval \"$(cat)\""
    );
}

#[tokio::test]
async fn podman_is_next_and_a_cancelled_container_is_removed() {
    let (home, env) = with_stand_ins();
    put(home.path(), "podman.info", "host:\n  security:\n    rootless: true\n");
    put(home.path(), "podman.image", "");
    let (exec, log) = (Exec::new(home.path().into(), &env), || log(home.path(), "podman"));
    tokio::select! {
        ended = shell(&exec, "sleep 20") => panic!("{ended:?}"),
        () = eventually("it started", || log().contains("--name")) => {}
    }
    let name = log().split(' ').find(|word| word.starts_with("runlines-")).unwrap().to_owned();
    eventually("it was removed", || log().contains(&format!("rm --force {name}"))).await;
    assert!(!log().contains("--user"));
}

#[tokio::test]
async fn the_host_is_used_when_asked_for_and_keeps_the_output_limit() {
    let home = tempdir().unwrap();
    let env = [("PYHARNESS_SANDBOX", "subprocess"), ("PATH", "/usr/bin:/bin"), ("MY_KEY", "k")];
    let exec = Exec::new(home.path().into(), &Env::from_iter(env));
    assert_eq!(shell(&exec, "echo \"[$MY_KEY]\"; echo e >&2").await.unwrap(), "[]\n[stderr]\ne\n");
    assert_eq!(shell(&exec, "sleep 60 & touch f").await.unwrap(), "[exit code 0, nothing printed]");
    assert!(home.path().join("python_exec/f").exists());
    assert_eq!(shell(&exec, "echo so far; exit 3").await.unwrap_err(), "exit code 3\nso far");
    assert_refused(shell(&exec, "yes").await, "output limit of 64 KiB");
}
