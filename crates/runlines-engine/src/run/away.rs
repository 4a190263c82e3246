//! A run whose trials are played on other machines.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Run;
use crate::{Control, Listener, PreparedSuite};

/// Where a run's trials are while its folder lacks some of what happened in them. Playing them here
/// meanwhile would pay for them twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Away {
    pub address: String,
    pub namespace: String,
    pub queue: String,
    /// Names the trials that were handed over together.
    pub round: String,
}

/// Plays a run's trials in place of this process, and brings their events back.
#[async_trait]
pub trait RemoteExecutor: Send + Sync {
    /// Why it stopped early goes to `control`.
    async fn play(
        &self,
        run: &mut Run,
        prepared: &PreparedSuite,
        listener: Arc<dyn Listener>,
        control: &Control,
    );
}
