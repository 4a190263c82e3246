//! Reading whole runs in the background, so that no page waits long for a large one.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use runlines_analysis::labels::Labels;
use runlines_core::locked;
use runlines_engine::run::{JournalPosition, StoredRun, id_of_run};
use runlines_report::html::{Front, Survey};
use runlines_report::{Report, SinceLast};

use super::problem::Problem;

const KEPT_RUNS: usize = 4;
/// A live run is left alone for this many times as long as it took to read.
pub(super) const REST: u32 = 4;

/// The runs that were last looked at.
#[derive(Default)]
pub(super) struct Surveys(Mutex<VecDeque<(PathBuf, Arc<Slot>)>>);

#[derive(Default)]
struct Slot {
    state: Mutex<State>,
    done: Condvar,
}

#[derive(Default)]
struct State {
    survey: Option<Arc<Survey>>,
    labels: Option<Labels>,
    /// What the survey's comparison with the last run depends on.
    earlier: EarlierRuns,
    failure: Option<String>,
    is_reading: bool,
    rests_until: Option<Instant>,
}

/// The id of each, and how far it is unless it is live.
type EarlierRuns = Vec<(String, Option<i64>)>;

pub(super) struct Found {
    /// `None` while the run is read for the first time.
    pub(super) survey: Option<Arc<Survey>>,
    pub(super) is_reading: bool,
}

impl Surveys {
    /// Reads the run again if it has changed, and waits for that no longer than `patience`.
    pub(super) fn get(&self, dir: &Path, patience: Duration) -> Result<Found, Problem> {
        let (slot, journal_position) = (self.slot(dir), JournalPosition::of(dir)?);
        let labels = Labels::of_run(dir).ok().flatten();
        let mut state = locked(&slot.state);
        let front = state.survey.as_ref().map(|survey| &survey.front);
        let is_current = front.is_some_and(|front| {
            front.journal_position == journal_position
                && state.labels == labels
                && state.earlier == up_to(earlier_runs(dir), front)
        });
        let rests = journal_position.is_live
            && front.is_some_and(|front| front.journal_position.is_live)
            && state.rests_until.is_some_and(|end| Instant::now() < end);
        if !(is_current || rests || state.is_reading || state.failure.is_some()) {
            let (slot, dir) = (slot.clone(), dir.to_owned());
            std::thread::Builder::new().spawn(move || slot.read(&dir, labels))?;
            state.is_reading = true;
        }
        let waited = slot.done.wait_timeout_while(state, patience, |state| state.is_reading);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match state.failure.take() {
            Some(why) => Err(Problem::unreadable(why)),
            None => Ok(Found { survey: state.survey.clone(), is_reading: state.is_reading }),
        }
    }

    /// Waits for the first reading however long it takes, and briefly for a later one.
    pub(super) fn wait_for(&self, dir: &Path) -> Result<Arc<Survey>, Problem> {
        loop {
            if let Some(survey) = self.get(dir, Duration::from_millis(700))?.survey {
                return Ok(survey);
            }
        }
    }

    pub(super) fn known(&self, dir: &Path) -> Option<Arc<Survey>> {
        let slot = locked(&self.0).iter().find(|(known, _)| known == dir)?.1.clone();
        locked(&slot.state).survey.clone()
    }

    fn slot(&self, dir: &Path) -> Arc<Slot> {
        let mut slots = locked(&self.0);
        let known = slots.iter().position(|(known, _)| known == dir).and_then(|n| slots.remove(n));
        let (dir, slot) = known.unwrap_or_else(|| (dir.to_owned(), Arc::default()));
        slots.push_front((dir, slot.clone()));
        let mut places = 0..;
        slots.retain(|(_, slot)| places.next() < Some(KEPT_RUNS) || locked(&slot.state).is_reading);
        slot
    }
}

impl Slot {
    fn read(&self, dir: &Path, labels: Option<Labels>) {
        let (started, earlier) = (Instant::now(), locked(&self.state).survey.clone());
        let earlier_runs = Vec::from_iter(earlier_runs(dir));
        let read = std::panic::AssertUnwindSafe(|| survey(dir, earlier.as_deref()));
        let read = std::panic::catch_unwind(read);
        let mut state = locked(&self.state);
        match read {
            Ok(Ok(survey)) => {
                state.earlier = up_to(earlier_runs.into_iter(), &survey.front);
                (state.survey, state.labels) = (Some(survey.into()), labels);
            }
            Ok(Err(problem)) => state.failure = Some(problem.message().into()),
            Err(_) => state.failure = Some("Reading the run failed; the terminal says why.".into()),
        }
        state.rests_until =
            state.survey.as_ref().map(|_| Instant::now() + started.elapsed() * REST);
        state.is_reading = false;
        self.done.notify_all();
    }
}

fn earlier_runs(dir: &Path) -> impl Iterator<Item = (String, Option<i64>)> {
    SinceLast::earlier_runs(dir).map(|dir| {
        let ended = JournalPosition::of(&dir).ok().filter(|position| !position.is_live);
        (id_of_run(&dir), ended.map(|position| position.length))
    })
}

/// Those older than the one that `front` is compared with do not matter.
fn up_to(runs: impl Iterator<Item = (String, Option<i64>)>, front: &Front) -> EarlierRuns {
    runs.take_while(|(id, _)| front.compared_with().is_none_or(|last| id.as_str() >= last))
        .collect()
}

fn survey(dir: &Path, earlier: Option<&Survey>) -> Result<Survey, Problem> {
    let mut report = Report::of(StoredRun::open(dir)?)?;
    report.since_last = SinceLast::of(&report);
    let survey = Survey::of(&report, earlier)?;
    survey.front.keep(dir);
    Ok(survey)
}
