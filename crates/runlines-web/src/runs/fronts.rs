use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use runlines_core::locked;
use runlines_engine::run::{JournalPosition, StoredRun};
use runlines_report::Report;
use runlines_report::html::Front;

use super::problem::Problem;
use super::surveys::REST;

/// Each run's first screen, and when to look at the run again.
#[derive(Default)]
pub(super) struct Fronts(Mutex<HashMap<PathBuf, (Arc<Front>, Instant)>>);

impl Fronts {
    /// `None` if the run would have to be read, and the `deadline` has passed.
    pub(super) fn get(&self, dir: &Path, deadline: Instant) -> Result<Option<Arc<Front>>, Problem> {
        let (started, known) = (Instant::now(), locked(&self.0).get(dir).cloned());
        let journal_position = JournalPosition::of(dir)?;
        let rests = known.as_ref().is_some_and(|(front, until)| {
            journal_position.is_live && front.journal_position.is_live && started < *until
        });
        if rests {
            return Ok(known.map(|(front, _)| front));
        }
        let current = known
            .map(|(front, _)| front)
            .filter(|front| front.journal_position == journal_position);
        let front = match current.or_else(|| Front::kept(dir, journal_position).map(Arc::new)) {
            Some(front) => front,
            None if started > deadline => return Ok(None),
            None => Front::of(&Report::of(StoredRun::open(dir)?)?)?.into(),
        };
        let until = Instant::now() + started.elapsed() * REST;
        locked(&self.0).insert(dir.to_owned(), (front.clone(), until));
        Ok(Some(front))
    }
}
