//! Giving one's own verdicts without seeing the judge's.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect};
use runlines_analysis::labels::{Labels, set_label};
use runlines_engine::trial::TrialId;
use runlines_report::html::{Survey, in_url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::library::{Library, Reply, page, talk};

#[derive(Deserialize)]
pub(super) struct Trail {
    /// The trial that was shown before.
    after: Option<u32>,
}

#[derive(Deserialize)]
pub(super) struct Given {
    label: Label,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Label {
    Pass,
    Fail,
    None,
}

struct LabelQueue {
    survey: Arc<Survey>,
    labels: Labels,
}

impl LabelQueue {
    fn of(library: &Library, dir: &std::path::Path) -> Result<Self, super::problem::Problem> {
        let labels = Labels::of_run(dir)?.unwrap_or_default();
        Ok(Self { survey: library.surveys.wait_for(dir)?, labels })
    }

    /// The first trial without a label that comes later in the order.
    fn next(&self, after: Option<TrialId>) -> Option<TrialId> {
        let open = self.survey.judged().filter(|id| self.labels.of_trial(*id).is_none());
        open.filter(|id| Some(rank(*id)) > after.map(rank)).min_by_key(|id| rank(*id))
    }

    /// The trial just before `shown` in the order, or the last of all.
    fn before(&self, shown: Option<TrialId>) -> Option<TrialId> {
        let earlier = |id: &TrialId| shown.is_none_or(|shown| rank(*id) < rank(shown));
        self.survey.judged().filter(earlier).max_by_key(|id| rank(*id))
    }

    fn view(&self, name: &str, shown: Option<TrialId>, after: Option<u32>) -> Value {
        let labelled = self.survey.judged().filter(|id| self.labels.of_trial(*id).is_some());
        let last = after.map(TrialId).or_else(|| self.before(shown));
        json!({
            "run": name,
            "suite": self.survey.front.suite,
            "has_judge": self.survey.front.has_judge,
            "labelled": labelled.count(),
            "total": self.survey.judged().count(),
            "last": last.map(|id| json!({"id": id, "label": self.labels.of_trial(id)})),
        })
    }
}

/// The order is fixed and unrelated to the verdicts, so the labels are a fair sample wherever one
/// stops.
fn rank(id: TrialId) -> (u64, TrialId) {
    (BuildHasherDefault::<DefaultHasher>::default().hash_one(id), id)
}

pub(super) async fn next(
    State(library): State<Arc<Library>>,
    Path(name): Path<String>,
    Query(Trail { after }): Query<Trail>,
) -> Reply {
    let lead_on = move |library: &Library| {
        let label_queue = LabelQueue::of(library, &library.find(&name)?)?;
        let Some(next) = label_queue.next(after.map(TrialId)) else {
            return page("app/label.html", label_queue.view(&name, None, after));
        };
        let trail = after.map(|id| format!("?after={id}")).unwrap_or_default();
        Ok(Redirect::to(&format!("/runs/{}/label/{next}{trail}", in_url(&name))).into_response())
    };
    library.answer(lead_on).await
}

pub(super) async fn ask(
    State(library): State<Arc<Library>>,
    Path((name, id)): Path<(String, String)>,
    Query(Trail { after }): Query<Trail>,
) -> Reply {
    let show = move |library: &Library| {
        let dir = library.find(&name)?;
        let (label_queue, talk) =
            (LabelQueue::of(library, &dir)?, talk(&library.open(&dir)?, &id)?);
        let mut values = label_queue.view(&name, Some(talk.id()), after);
        values["talk"] = talk.blind_view();
        values["label"] = json!(label_queue.labels.of_trial(talk.id()));
        page("app/label.html", values)
    };
    library.answer(show).await
}

pub(super) async fn give(
    State(library): State<Arc<Library>>,
    Path((name, id)): Path<(String, String)>,
    Query(Given { label }): Query<Given>,
) -> Reply {
    let store = move |library: &Library| {
        let dir = library.find(&name)?;
        let id = talk(&library.open(&dir)?, &id)?.id();
        set_label(&dir, id, (label != Label::None).then_some(label == Label::Pass))?;
        let onward =
            if label == Label::None { format!("/{id}") } else { format!("?after={}", id.0) };
        Ok(Redirect::to(&format!("/runs/{}/label{onward}", in_url(&name))).into_response())
    };
    library.answer(store).await
}
