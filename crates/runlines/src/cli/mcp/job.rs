use runlines_engine::{Control, Stop};
use tokio_util::sync::CancellationToken;

/// One request's work, which the client may call off.
#[derive(Clone, Default)]
pub(super) struct Job(CancellationToken);

impl Job {
    pub(super) fn stop(&self) {
        self.0.cancel();
    }

    /// Awaits `work`, which `control` tells to make no new call once the job is stopped.
    pub(super) async fn heeding<T>(&self, control: &Control, work: impl Future<Output = T>) -> T {
        let heed = async {
            self.0.cancelled().await;
            control.drain(Stop::Interrupted);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = heed => never,
            done = work => done,
        }
    }
}
