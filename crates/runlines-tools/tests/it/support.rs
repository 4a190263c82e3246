use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use runlines_agent::{Caller, ToolProvider};
use serde_json::Value;

pub(crate) async fn call(
    provider: &dyn ToolProvider,
    name: &str,
    arguments: Value,
) -> Result<String, String> {
    assert!(provider.tools().await.unwrap().iter().any(|tool| tool.spec.name == name));
    provider.call(name, arguments, &Caller::none()).await.map_err(|error| error.0)
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug, E: ToString>(result: Result<T, E>, why: &str) {
    let error = result.map_err(|error| error.to_string()).unwrap_err();
    assert!(error.contains(why), "`{why}` is not in: {error}");
}

pub(crate) fn put(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

/// A copy, since opening a database writes beside it.
pub(crate) fn fixture(name: &str, folder: &Path) -> PathBuf {
    let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    put(folder, name, fs::read(original).unwrap())
}

pub(crate) fn make_newer(database: &Path) {
    rusqlite::Connection::open(database).unwrap().pragma_update(None, "user_version", 9).unwrap();
}

/// Waits up to ten seconds.
#[cfg(unix)]
pub(crate) async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..500 {
        if holds() {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("it never happened that {what}");
}
