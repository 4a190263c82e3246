use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::event::Party;

/// Why a run stopped before its end. It can be resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Interrupted,
    Budget(String),
    /// A bad key, an unknown model or a spent quota.
    Refused {
        party: Party,
        message: String,
    },
    Journal(String),
    /// Something kept a cluster from playing the trials, or this process from following them.
    Cluster(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => f.write_str("interrupted"),
            Self::Budget(message) => f.write_str(message),
            Self::Refused { party, message } => write!(f, "{party}: {message}"),
            Self::Journal(message) => write!(f, "the journal cannot be written: {message}"),
            Self::Cluster(message) => write!(f, "cluster: {message}"),
        }
    }
}

/// Stops a run from inside or outside. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Control {
    stop: Arc<OnceLock<Stop>>,
    abort: CancellationToken,
}

impl Control {
    /// No new call is made, and those in flight finish. The first reason stands.
    pub fn drain(&self, why: Stop) {
        self.stop.get_or_init(|| {
            tracing::info!("no new call is made: {why}");
            why
        });
    }

    /// Calls in flight are dropped too.
    pub fn abort(&self, why: Stop) {
        self.drain(why);
        self.abort.cancel();
    }

    pub fn stop(&self) -> Option<&Stop> {
        self.stop.get()
    }

    pub async fn aborted(&self) {
        self.abort.cancelled().await;
    }
}
