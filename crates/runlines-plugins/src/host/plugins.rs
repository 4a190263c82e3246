use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::join_all;
use runlines_core::env::Env;
use runlines_core::locked;
use tokio::sync::broadcast;

use super::plugin::Plugin;
use super::{Notice, PluginError, PluginInfo, Source};

/// The loaded plugins, which give the agent loop tools and hooks. Cheap to clone.
#[derive(Clone)]
pub struct Plugins(pub(super) Arc<Shared>);

pub(super) struct Shared {
    dir: PathBuf,
    env: Env,
    /// In the order of loading, which is the order of their hooks.
    loaded: Mutex<Vec<Arc<Plugin>>>,
    /// Keeps an older version from overtaking a newer one.
    reloading: tokio::sync::Mutex<()>,
    notices: broadcast::Sender<Notice>,
    closed: AtomicBool,
    pub(super) watching: OnceLock<()>,
}

impl Plugins {
    /// Relative paths start at `dir`.
    pub fn new(dir: impl Into<PathBuf>, env: Env) -> Self {
        Self(Arc::new(Shared {
            dir: dir.into(),
            env,
            loaded: Mutex::default(),
            reloading: tokio::sync::Mutex::default(),
            notices: broadcast::Sender::new(256),
            closed: false.into(),
            watching: OnceLock::new(),
        }))
    }

    pub async fn load(&self, source: Source) -> Result<PluginInfo, PluginError> {
        self.install(Plugin::start(source, &self.0.dir, &self.0.env).await?, None)
    }

    /// Starts the new version, and swaps it in once it works. Calls in flight end on the old one.
    pub async fn reload(&self, name: &str) -> Result<PluginInfo, PluginError> {
        let _alone = self.0.reloading.lock().await;
        let old = self.named(name)?;
        let started = Plugin::start(old.source.clone(), &self.0.dir, &self.0.env).await;
        started.and_then(|new| self.install(new, Some(&old))).inspect_err(|error| {
            *locked(&old.reload_error) = Some(error.to_string());
            self.announce(Notice::Failed { name: old.name.clone(), error: error.to_string() });
        })
    }

    /// Calls in flight finish first, in the background.
    pub async fn unload(&self, name: &str) -> Result<(), PluginError> {
        let _alone = self.0.reloading.lock().await;
        let plugin = self.named(name)?;
        locked(&self.0.loaded).retain(|other| !Arc::ptr_eq(other, &plugin));
        self.announce(Notice::Unloaded { name: plugin.name.clone() });
        if let Some(idle) = Arc::into_inner(plugin) {
            idle.close().await;
        }
        Ok(())
    }

    pub fn list(&self) -> Vec<PluginInfo> {
        self.loaded().iter().map(|plugin| plugin.info()).collect()
    }

    pub fn changes(&self) -> broadcast::Receiver<Notice> {
        self.0.notices.subscribe()
    }

    /// Stops every plugin. Their calls and hooks fail from then on.
    pub async fn close(&self) {
        self.0.closed.store(true, Ordering::SeqCst);
        join_all(self.loaded().iter().map(|plugin| plugin.close())).await;
    }

    pub(super) fn is_closed(&self) -> bool {
        self.0.closed.load(Ordering::SeqCst)
    }

    pub(super) fn loaded(&self) -> Vec<Arc<Plugin>> {
        locked(&self.0.loaded).clone()
    }

    pub(super) fn announce(&self, notice: Notice) {
        let _ = self.0.notices.send(notice);
    }

    /// By its name, or by the path that it was loaded from.
    fn named(&self, name: &str) -> Result<Arc<Plugin>, PluginError> {
        let loaded = self.loaded();
        let by_path = |p: &&Arc<Plugin>| self.0.dir.join(p.source.label()) == self.0.dir.join(name);
        let found = loaded.iter().find(|p| p.name == name).or_else(|| loaded.iter().find(by_path));
        found.cloned().ok_or_else(|| {
            let names: Vec<_> = loaded.iter().map(|plugin| plugin.name.as_str()).collect();
            let loaded = if names.is_empty() { "none".into() } else { names.join(", ") };
            PluginError::Unknown { name: name.into(), loaded }
        })
    }

    fn install(
        &self,
        mut new: Plugin,
        old: Option<&Arc<Plugin>>,
    ) -> Result<PluginInfo, PluginError> {
        let mut loaded = locked(&self.0.loaded);
        if self.is_closed() {
            return Err(PluginError::Closed);
        }
        let is_old = |plugin: &Arc<Plugin>| old.is_some_and(|old| Arc::ptr_eq(old, plugin));
        for other in loaded.iter().filter(|plugin| !is_old(plugin)) {
            if other.name == new.name {
                return Err(PluginError::Duplicate(new.name));
            }
            // A server's author cannot be asked to rename a tool.
            if let (Err(_), Source::Mcp { prefix, .. }) = (distinct(other, &new), &mut new.source) {
                *prefix = true;
            }
        }
        loaded.iter().filter(|p| !is_old(p)).try_for_each(|other| distinct(other, &new))?;
        let info = new.info();
        match loaded.iter_mut().find(|plugin| is_old(plugin)) {
            Some(place) => *place = Arc::new(new),
            None => loaded.push(Arc::new(new)),
        }
        self.announce(Notice::Loaded { name: info.name.clone() });
        Ok(info)
    }
}

fn distinct(first: &Plugin, second: &Plugin) -> Result<(), PluginError> {
    let taken = first.tool_names();
    let Some(tool) = second.tool_names().into_iter().find(|name| taken.contains(name)) else {
        return Ok(());
    };
    Err(PluginError::SameTool { tool, first: first.name.clone(), second: second.name.clone() })
}
