use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, UNIX_EPOCH};

use serde::Deserialize;

use super::Plugins;
use super::plugins::Shared;

/// Plugins have few files, and polling also sees saves by rename and in mounted folders.
const INTERVAL: Duration = Duration::from_millis(200);

/// When a file was last changed, in nanoseconds, and its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Stamp(u64, u64);

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let changed = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Self(changed.as_nanos().try_into().ok()?, metadata.len()))
    }
}

/// A plugin's files as they were last seen to differ from what it runs.
struct Edit {
    stamps: Vec<Option<Stamp>>,
    tried: bool,
}

impl Plugins {
    /// From now on, reloads a plugin when one of its files is saved.
    pub fn watch(&self) {
        self.0.watching.get_or_init(|| drop(tokio::spawn(poll(Arc::downgrade(&self.0)))));
    }

    /// The plugins whose files differ from what they run, with those files' stamps.
    fn edited(&self) -> Vec<(String, Vec<Option<Stamp>>)> {
        let edits = self.loaded().into_iter().filter_map(|plugin| {
            let files = &plugin.session().manifest.files;
            let stamps: Vec<_> = files.keys().map(|path| Stamp::of(path)).collect();
            let is_current = files.values().copied().map(Some).eq(stamps.iter().copied());
            (!is_current).then(|| (plugin.name.clone(), stamps))
        });
        edits.collect()
    }
}

async fn poll(shared: Weak<Shared>) {
    let mut edits: HashMap<String, Edit> = HashMap::new();
    while let Some(plugins) = shared.upgrade().map(Plugins).filter(|p| !p.is_closed()) {
        for (name, stamps) in plugins.edited() {
            // An editor may still be writing, so the files must look the same twice.
            match edits.get_mut(&name).filter(|edit| edit.stamps == stamps) {
                Some(Edit { tried: true, .. }) => {}
                Some(edit) => {
                    edit.tried = true;
                    // A failure is announced by `reload`.
                    let _ = plugins.reload(&name).await;
                }
                None => drop(edits.insert(name, Edit { stamps, tried: false })),
            }
        }
        drop(plugins);
        tokio::time::sleep(INTERVAL).await;
    }
}
