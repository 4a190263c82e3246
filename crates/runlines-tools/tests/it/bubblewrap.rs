//! The sandbox's guarantees, under the real thing.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use runlines_core::env::Env;
use runlines_tools::{Exec, Files, sandbox};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{assert_refused, call, eventually, put};

fn env(seconds: &str) -> Env {
    let path = std::env::var("PATH").unwrap();
    let set = [("RUNLINES_SANDBOX", "bubblewrap"), ("RUNLINES_SANDBOX_TIMEOUT", seconds)];
    set.into_iter().chain([("PATH", &*path), ("PLANTED_KEY", "planted-value")]).collect()
}

fn sandbox() -> (TempDir, Exec) {
    let home = tempdir().unwrap();
    fs::set_permissions(home.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let exec = Exec::new(home.path().join("workspace"), &env("30"));
    (home, exec)
}

async fn python(exec: &Exec, code: &str) -> Result<String, String> {
    call(exec, "python_exec", json!({"code": code})).await
}

async fn shell(exec: &Exec, command: &str) -> Result<String, String> {
    call(exec, "shell_exec", json!({"command": command})).await
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn code_runs_and_shares_its_folder_with_the_file_tools() {
    assert!(sandbox::check(&env("30")).await.unwrap().starts_with("bubblewrap, Python 3."));
    let (home, exec) = sandbox();
    let files = Files::new(home.path().join("workspace"));
    call(&files, "fs_write", json!({"path": "python_exec/d/n", "content": "6"})).await.unwrap();
    let code = "import multiprocessing as m\nwith m.Pool(2) as p: print(p.map(abs, [-1]), '退')
open('d/n', 'a').write('7')";
    assert_eq!(python(&exec, code).await.unwrap(), "[1] 退\n");
    assert_eq!(call(&files, "fs_read", json!({"path": "python_exec/d/n"})).await.unwrap(), "67");
    assert_eq!(
        python(&exec, &format!("print(len('{}'))", "退".repeat(99_000))).await.unwrap(),
        "99000\n"
    );
    assert_refused(python(&exec, "1/0").await, "ZeroDivisionError");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_file_outside_is_out_of_reach_even_through_a_planted_link() {
    let (home, exec) = sandbox();
    let planted = put(home.path(), "planted", "kept");
    let (owner, path) = (planted.metadata().unwrap().uid(), planted.display());
    assert_refused(shell(&exec, &format!("cat {path}")).await, "No such file");
    shell(&exec, &format!("ln -s {path} link; ln -s ../.. up; mkfifo pipe")).await.unwrap();
    assert_refused(shell(&exec, "cat link").await, "No such file");
    for place in ["/new", "/dev/new", "/usr/new"] {
        assert_refused(shell(&exec, &format!("touch {place}")).await, "Read-only");
    }
    let files = Files::new(home.path().join("workspace"));
    for (name, why) in [("link", "outside"), ("up/planted", "outside"), ("pipe", "not a regular")] {
        let read = call(&files, "fs_read", json!({"path": format!("python_exec/{name}")})).await;
        assert_refused(read, why);
    }
    assert_eq!(planted.metadata().unwrap().uid(), owner);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_environment_is_hidden() {
    let (_home, exec) = sandbox();
    let seen = shell(&exec, "cat /proc/[0-9]*/environ | tr '\\0' '\\n'; id -u").await.unwrap();
    let names = seen.lines().filter_map(|line| Some(line.split_once('=')?.0));
    let own = ["PATH", "HOME", "LANG", "PWD", "OLDPWD", "SHLVL", "_"];
    // The random mark by which bwrap itself is found and ended.
    let names = names.filter(|name| !name.starts_with("RUNLINES_GROUP_"));
    assert_eq!(names.filter(|name| !own.contains(name)).count(), 0, "{seen}");
    assert!(seen.contains("HOME=/tmp\n") && !seen.contains("\n0\n"), "{seen}");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_listener_on_the_host_is_out_of_reach() {
    let ((_home, exec), listener) = (sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    let code = format!("import socket; socket.create_connection(('127.0.0.1', {port}), 5)");
    assert_refused(python(&exec, &code).await, "ConnectionRefusedError");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn memory_is_capped_in_one_process_and_across_several() {
    let (_home, exec) = sandbox();
    assert_eq!(python(&exec, "print(len(b'x' * (150 << 20)) >> 20)").await.unwrap(), "150\n");
    assert_refused(python(&exec, "b'x' * (300 << 20)").await, "MemoryError");
    let four = "import os, time\nos.fork(); os.fork()\nheld = b'x' * (100 << 20)\ntime.sleep(20)";
    assert_refused(python(&exec, four).await, "memory limit of 256 MiB");
    assert_refused(python(&exec, "import os; os.memfd_create('m')").await, "not implemented");
    assert_refused(shell(&exec, "head -c 70M /dev/zero > /tmp/f").await, "No space left");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn processes_and_output_are_capped() {
    let (_home, exec) = sandbox();
    let code = "import subprocess\nstarted = []\ntry:
    while len(started) < 100: started.append(subprocess.Popen(['sleep', '20']))
except BlockingIOError: pass\nprint(len(started))";
    let started: u32 = python(&exec, code).await.unwrap().trim().parse().unwrap();
    assert!((55..64).contains(&started), "{started}");
    let flood = shell(&exec, "yes >&2").await.unwrap_err();
    assert!(flood.starts_with("stopped at the output limit") && flood.len() < 66_000);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn nothing_outlives_the_time_limit_the_end_or_a_cancel() {
    let (home, exec) = sandbox();
    let lock = home.path().join("workspace/python_exec/lock");
    let is_held = || fs::File::open(&lock).is_ok_and(|file| file.try_lock().is_err());
    let detach = "exec 9>lock; flock 9; setsid sleep 60 >/dev/null 2>&1 & echo held";
    let linger = format!("{detach}; sleep 60");

    assert_eq!(shell(&exec, detach).await.unwrap(), "held\n");
    eventually("it ended with its parent", || !is_held()).await;
    tokio::select! {
        ended = shell(&exec, &linger) => panic!("{ended:?}"),
        () = eventually("it started", is_held) => {}
    }
    eventually("it ended on the cancel", || !is_held()).await;
    let hasty = Exec::new(home.path().join("workspace"), &env("3"));
    assert_eq!(shell(&hasty, &linger).await.unwrap_err(), "stopped at the time limit of 3 s\nheld");
    eventually("it ended at the limit", || !is_held()).await;
}

/// Root and other users start the sandbox in different ways, so root tests both.
#[test]
#[ignore = "needs bubblewrap"]
fn all_of_it_holds_for_a_plain_user() {
    let (home, _) = sandbox();
    let copy = home.path().join("tests");
    let copied = Command::new("install").arg(std::env::current_exe().unwrap()).arg(&copy).status();
    assert!(copied.unwrap().success());
    let mut tests = Command::new(copy);
    tests.args(["--ignored", "bubblewrap::", "--skip", "plain_user"]).current_dir(home.path());
    if home.path().metadata().unwrap().uid() == 0 {
        tests.uid(54321).gid(54321);
    }
    let report = String::from_utf8(tests.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 7 passed"), "{report}");
}
