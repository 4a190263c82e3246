use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use axum::extract::{Query, State};
use runlines_core::locked;
use runlines_report::html::{Front, Survey, comparison};
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{Library, Reply, page};
use super::list::TIME_FOR_A_PAGE;
use super::problem::Problem;

const OFFERED_RUNS: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sides {
    baseline: String,
    candidate: String,
}

pub(super) async fn compare(
    State(library): State<Arc<Library>>,
    Query(sides): Query<Sides>,
) -> Reply {
    library.answer(move |library| show(library, &sides)).await
}

fn show(library: &Library, sides: &Sides) -> Reply {
    let deadline = Instant::now() + TIME_FOR_A_PAGE;
    let runs = Vec::from_iter(library.runs());
    let name_of = |given: &str| {
        let dir = (!given.is_empty()).then(|| library.find(given)).transpose()?;
        Ok::<_, Problem>(runs.iter().find(|(_, known)| Some(known) == dir.as_ref()))
    };
    let (baseline, candidate) = (name_of(&sides.baseline)?, name_of(&sides.candidate)?);
    let is_offered = |(place, run): &(usize, &(String, PathBuf))| {
        *place < OFFERED_RUNS || [baseline, candidate].contains(&Some(*run))
    };
    let offered = runs.iter().enumerate().filter(is_offered);
    let offered =
        Vec::from_iter(offered.map(|(_, (name, dir))| (name, library.fronts.get(dir, deadline))));
    let known = || {
        offered.iter().filter_map(|(name, front)| Some((*name, front.as_ref().ok()?.as_deref()?)))
    };
    let newer = match candidate {
        Some((chosen, _)) => known().find(|(name, _)| *name == chosen),
        None => known().find(|(_, front)| front.is_whole_and_real()).or(known().next()),
    };
    let older = newer.and_then(|(name, newer)| {
        let mut earlier = known().skip_while(|(other, _)| *other != name).skip(1);
        earlier.find(|(_, front)| front.is_baseline_for(newer))
    });
    let entry = |(name, front): &(&String, Result<Option<Arc<Front>>, Problem>)| json!({"name": name, "front": front.as_ref().ok(), "is_reading": matches!(front, Ok(None))});
    let mut values = json!({
        "baseline": baseline.map(|(name, _)| name).or(older.map(|(name, _)| name)),
        "candidate": candidate.map(|(name, _)| name).or(newer.map(|(name, _)| name)),
        "offered": Vec::from_iter(offered.iter().map(entry)),
    });
    if let Some(((_, old), (_, new))) = baseline.zip(candidate) {
        let surveys = [library.surveys.wait_for(old)?, library.surveys.wait_for(new)?];
        values["comparison"] = library.last_comparison.of(&surveys, || {
            Ok(comparison([&library.open(old)?, &library.open(new)?], [&surveys[0], &surveys[1]])?)
        })?;
        values["fronts"] = json!([surveys[0].front, surveys[1].front]);
    }
    page("app/compare.html", values)
}

/// A comparison reads both runs whole, so an open page gets the same one until a run changes.
#[derive(Default)]
pub(super) struct LastComparison(Mutex<Option<([Weak<Survey>; 2], Value)>>);

impl LastComparison {
    fn of(
        &self,
        surveys: &[Arc<Survey>; 2],
        compare: impl FnOnce() -> Result<Value, Problem>,
    ) -> Result<Value, Problem> {
        let sides = surveys.each_ref().map(Arc::downgrade);
        if let Some((known, comparison)) = &*locked(&self.0)
            && known.iter().zip(&sides).all(|(known, side)| known.ptr_eq(side))
        {
            return Ok(comparison.clone());
        }
        compare().inspect(|comparison| *locked(&self.0) = Some((sides, comparison.clone())))
    }
}
