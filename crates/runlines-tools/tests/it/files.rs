use runlines_tools::{Echo, Files};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{assert_refused, call, put};

#[tokio::test]
async fn arguments_are_checked() {
    assert_eq!(call(&Echo, "echo", json!({"text": "hi", "more": 1})).await.unwrap(), "hi");
    assert_refused(call(&Echo, "echo", json!({"text": null})).await, "missing field `text`");
}

#[tokio::test]
async fn a_file_is_written_listed_read_and_deleted() {
    let home = tempdir().unwrap();
    let files = Files::new(home.path().join("new"));
    let written = call(&files, "fs_write", json!({"path": "a/b.txt", "content": "héllo"})).await;
    assert_eq!(written.unwrap(), r#"{"path":"a/b.txt","bytes_written":6}"#);
    call(&files, "fs_write", json!({"path": "z", "content": ""})).await.unwrap();
    let listed = call(&files, "fs_list", json!({})).await.unwrap();
    assert_eq!(listed, r#"{"path":".","directories":["a"],"files":["z"],"count":2}"#);
    assert_eq!(call(&files, "fs_read", json!({"path": "a/../a/b.txt"})).await.unwrap(), "héllo");

    assert_refused(call(&files, "fs_write", json!({"path": "z"})).await, "`content` is missing");
    assert!(call(&files, "fs_write", json!({"path": "a", "content": ""})).await.is_err());
    assert!(call(&files, "fs_delete", json!({"path": "a"})).await.is_err());
    for path in ["a/b.txt", "a", "z"] {
        call(&files, "fs_delete", json!({"path": path})).await.unwrap();
    }
    assert!(call(&files, "fs_delete", json!({"path": "."})).await.is_err());
    assert!(call(&files, "fs_list", json!({})).await.unwrap().ends_with(r#""count":0}"#));
}

#[tokio::test]
async fn encodings_are_read_and_limits_hold() {
    let home = tempdir().unwrap();
    let files = Files::new(home.path().into());
    for bytes in [&b"caf\xe9"[..], b"\xef\xbb\xbfcaf\xc3\xa9", b"\xff\xfec\0a\0f\0\xe9\0"] {
        put(home.path(), "t", bytes);
        assert_eq!(call(&files, "fs_read", json!({"path": "t"})).await.unwrap(), "café");
    }
    put(home.path(), "t", vec![b'x'; (1 << 20) + 1]);
    assert_refused(call(&files, "fs_read", json!({"path": "t"})).await, "over 1 MiB");
    let long = json!({"path": "t", "content": "x".repeat((5 << 20) + 1)});
    assert_refused(call(&files, "fs_write", long).await, "over 5 MiB");
}

#[cfg(unix)]
#[tokio::test]
async fn no_path_or_link_leads_out() {
    use std::os::unix::fs::symlink;
    let home = tempdir().unwrap();
    let (secret, workspace) = (put(home.path(), "out/secret", "kept"), home.path().join("in"));
    put(&workspace, "own", "mine");
    symlink(home.path().join("out"), workspace.join("absolute")).unwrap();
    symlink("../out", workspace.join("relative")).unwrap();
    symlink(&secret, workspace.join("file")).unwrap();
    symlink("own", workspace.join("alias")).unwrap();
    let files = Files::new(workspace);

    let paths = [secret.to_str().unwrap(), "../out/secret", "absolute/secret", "relative/secret"];
    for (path, tool) in
        paths.iter().flat_map(|p| ["fs_read", "fs_write", "fs_delete"].map(|t| (p, t)))
    {
        assert!(call(&files, tool, json!({"path": path, "content": "x"})).await.is_err(), "{path}");
    }
    assert!(
        call(&files, "fs_write", json!({"path": "relative/a/b", "content": ""})).await.is_err()
    );
    assert_refused(call(&files, "fs_list", json!({"path": "relative"})).await, "outside");
    assert_refused(call(&files, "fs_read", json!({"path": "file"})).await, "outside");
    assert_eq!(call(&files, "fs_read", json!({"path": "alias"})).await.unwrap(), "mine");
    call(&files, "fs_write", json!({"path": "file", "content": "replaces the link"}))
        .await
        .unwrap();
    call(&files, "fs_delete", json!({"path": "absolute"})).await.unwrap();
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "kept");
    assert_eq!(home.path().join("out").read_dir().unwrap().count(), 1);
}
