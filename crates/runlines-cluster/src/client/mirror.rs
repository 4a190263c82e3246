use std::collections::{HashMap, hash_map};
use std::sync::Arc;

use runlines_engine::Listener;
use runlines_engine::event::{Entry, Event};
use runlines_engine::run::Run;
use runlines_engine::trial::{Trial, TrialId, TrialRecord};

use crate::ClusterError;
use crate::store::{RoundId, Store};

/// Trials whose events are fetched at once.
const PAGE: usize = 200;

/// Copies a round's events into the run's journal, and tells the listener as a local run would.
/// How far it has come is read from that journal, so it can be killed at any point.
pub(super) struct Mirror<'a> {
    store: &'a Store,
    round: RoundId,
    listener: &'a dyn Listener,
    cursor: i64,
    open: HashMap<TrialId, (Trial, TrialRecord)>,
}

impl<'a> Mirror<'a> {
    pub(super) fn new(store: &'a Store, round: RoundId, listener: &'a dyn Listener) -> Self {
        Self { store, round, listener, cursor: 0, open: HashMap::new() }
    }

    pub(super) async fn catch_up(&mut self, run: &mut Run) -> Result<(), ClusterError> {
        let (grown, cursor) = self.store.grown(self.round, self.cursor).await?;
        for page in grown.chunks(PAGE) {
            let mut behind = Vec::new();
            for mut mark in page.iter().copied() {
                let there =
                    std::mem::replace(&mut mark.length, run.stored().event_count(mark.trial)?);
                if mark.length < there {
                    self.enter(run, mark.trial)?;
                    behind.push(mark);
                }
            }
            if behind.is_empty() {
                continue;
            }
            let rows = self.store.rows_after(self.round, &behind).await?;
            let entries = rows.iter().map(|row| Ok((row.trial, row.entry()?)));
            let entries: Vec<_> = entries.collect::<Result<_, ClusterError>>()?;
            run.add_rows(rows).await?;
            entries.iter().for_each(|(id, entry)| self.note(*id, entry));
        }
        self.cursor = cursor;
        Ok(())
    }

    /// Looks at every trial once more, since what is missed now is lost.
    pub(super) async fn complete(&mut self, run: &mut Run) -> Result<(), ClusterError> {
        self.cursor = 0;
        self.catch_up(run).await?;
        for (_, (trial, record)) in self.open.drain() {
            self.listener.left(&trial, &Arc::new(record));
        }
        Ok(())
    }

    fn enter(&mut self, run: &Run, id: TrialId) -> Result<(), ClusterError> {
        if let hash_map::Entry::Vacant(place) = self.open.entry(id) {
            let trial = run.stored().trial(id).ok_or(ClusterError::UnknownRound)?;
            let (trial, record) = place.insert((trial, run.stored().record(id)?));
            self.listener.entered(trial, record);
        }
        Ok(())
    }

    fn note(&mut self, id: TrialId, entry: &Entry) {
        let Some((trial, record)) = self.open.get_mut(&id) else { return };
        record.apply(entry);
        self.listener.noted(trial, entry, record);
        if let Event::Finished(_) = entry.event
            && let Some((trial, record)) = self.open.remove(&id)
        {
            self.listener.left(&trial, &Arc::new(record));
        }
    }
}
