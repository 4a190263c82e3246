use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use runlines_core::Spend;
use runlines_engine::run::{Away, Plan, RemoteExecutor, Run, Totals};
use runlines_engine::{Control, Listener, PreparedSuite, Stop};

use super::mirror::Mirror;
use super::watch::Watch;
use crate::store::RoundId;
use crate::workflow::Stretch;
use crate::{Cluster, ClusterError, Notify};

const MIRROR_EVERY: Duration = Duration::from_millis(200);

/// Has a run's trials played by a cluster.
pub struct Dispatcher {
    pub cluster: Cluster,
    /// Leave once the cluster has the trials.
    pub detaches: bool,
    pub notify: Notify,
}

#[async_trait]
impl RemoteExecutor for Dispatcher {
    async fn play(
        &self,
        run: &mut Run,
        prepared: &PreparedSuite,
        listener: Arc<dyn Listener>,
        control: &Control,
    ) {
        let mut session =
            Session { dispatcher: self, run, prepared, listener: &*listener, control };
        tokio::select! {
            played = session.play() => {
                if let Err(error) = played {
                    control.drain(Stop::Cluster(error.to_string()));
                }
            }
            () = control.aborted() => {}
        }
    }
}

struct Session<'a> {
    dispatcher: &'a Dispatcher,
    run: &'a mut Run,
    prepared: &'a PreparedSuite,
    listener: &'a dyn Listener,
    control: &'a Control,
}

impl Session<'_> {
    async fn play(&mut self) -> Result<(), ClusterError> {
        let mut round = match self.attach().await? {
            Some(round) => Some(round),
            None => self.hand_over(None).await?,
        };
        loop {
            if let Some(round) = round {
                if self.dispatcher.detaches {
                    return self.watch(round).await?.start().await;
                }
                self.follow(round).await?.into_iter().for_each(|stop| self.control.drain(stop));
            }
            if self.control.stop().is_some() {
                return Ok(());
            }
            let Some(played) = self.run.add_stage().await? else { return Ok(()) };
            let stored = self.run.stored();
            self.listener.planned(stored.plan.trial_count(&stored.suite.cases));
            round = self.hand_over(Some(&played)).await?;
        }
    }

    /// The round that an earlier process left, if it is to go on. One that has stopped, or has
    /// other settings than are asked for now, is brought to its end here.
    async fn attach(&mut self) -> Result<Option<RoundId>, ClusterError> {
        let Some(away) = &self.run.stored().away else { return Ok(None) };
        let round = RoundId(away.round.parse().map_err(|_| ClusterError::UnknownRound)?);
        let store = &self.dispatcher.cluster.store;
        let terms = store.terms(round).await?;
        if terms.stop.is_none()
            && terms.suite == self.prepared.stored_json(self.prepared.suite())?
        {
            return Ok(Some(round));
        }
        store.stop(round, &Stop::Interrupted).await?;
        self.follow(round).await.map(|_| None)
    }

    /// Hands over the trials that are owed, but for those of `played`.
    async fn hand_over(&mut self, played: Option<&Plan>) -> Result<Option<RoundId>, ClusterError> {
        if self.control.stop().is_some() {
            return Ok(None);
        }
        let (stored, cluster) = (self.run.stored(), &self.dispatcher.cluster);
        let spent =
            if self.run.is_blank() { Spend::default() } else { Totals::of(stored)?.spend.total() };
        let was_played =
            |id| played.is_some_and(|plan| plan.find(&stored.suite.cases, id).is_some());
        let owed = self.run.owed().filter(|owed| !matches!(owed, Ok((t, _)) if was_played(t.id)));
        let round = cluster.store.hand_over(&stored.header.id, self.prepared, spent, owed).await?;
        // Noted before anything is played, so that no later process plays the same trials.
        self.run.note_away(round.map(|round| Away {
            address: cluster.address.clone(),
            namespace: cluster.namespace.clone(),
            queue: cluster.queue.clone(),
            round: round.0.to_string(),
        }))?;
        Ok(round)
    }

    /// Copies the round's events until it ends, and gives why it ended early.
    async fn follow(&mut self, round: RoundId) -> Result<Option<Stop>, ClusterError> {
        let (store, control) = (&self.dispatcher.cluster.store, self.control);
        let watch = self.watch(round).await?;
        watch.start().await?;
        let mut mirror = Mirror::new(store, round, self.listener);
        let pass_on_a_stop = async {
            let why = loop {
                match control.stop() {
                    Some(why) => break why,
                    None => tokio::time::sleep(MIRROR_EVERY / 4).await,
                }
            };
            store.stop(round, why).await?;
            watch.cancel().await;
            std::future::pending::<Result<_, ClusterError>>().await
        };
        let mut ending = std::pin::pin!(async {
            tokio::select! {
                ended = watch.end() => ended,
                failed = pass_on_a_stop => failed,
            }
        });
        let ended = loop {
            // The copy is never dropped halfway, and a stop does not wait for a long one.
            let mut copy = std::pin::pin!(async {
                tokio::time::sleep(MIRROR_EVERY).await;
                mirror.catch_up(self.run).await
            });
            tokio::select! {
                copied = &mut copy => copied?,
                ended = &mut ending => break copy.await.and(ended)?,
            }
        };
        mirror.complete(self.run).await?;
        let stop = store.terms(round).await?.stop.or(ended);
        self.run.note_away(None)?;
        store.release(round).await?;
        Ok(stop)
    }
}

impl<'a> Session<'a> {
    async fn watch(&mut self, round: RoundId) -> Result<Watch<'a>, ClusterError> {
        let Dispatcher { cluster, notify, .. } = self.dispatcher;
        let to = cluster.store.terms(round).await?.trials;
        let at_once = self.prepared.suite().run.parallelism.try_into().unwrap_or(u32::MAX);
        let id = format!("runlines-{}-{}", self.run.stored().header.id, round.0);
        Ok(Watch {
            cluster,
            id,
            trials: Stretch { round, from: 0, to, step: 1, at_once },
            notify: *notify,
        })
    }
}
