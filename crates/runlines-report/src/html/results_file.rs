//! A report from what `--format json` wrote, ours or AgentCI's.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::stats::Stability;
use runlines_core::suite::{Case, CaseId, RunSettings};
use runlines_core::text::{excerpt, text_of};
use runlines_core::trace::Trace;
use runlines_core::verdict::{CaseFacts, CaseStatus, CaseTotals, RunFacts, decide};
use runlines_core::{ErrorSource, Message, Outcome, Spend, TrialError};
use runlines_engine::event::{Entry, Event, Verdict};
use runlines_engine::trial::{TrialId, TrialRecord};
use serde::Deserialize;
use serde_json::Value;

use super::Survey;
use super::document::Document;
use super::survey::{Counts, Front, Mark, Row, change_by_gate};
use crate::SinceLast;
use crate::formats::SCHEMA_VERSION;

const LAYERS: [(&str, Layer); 4] = [
    ("correctness", Layer::Correctness),
    ("path", Layer::Path),
    ("retrieval", Layer::Retrieval),
    ("cost", Layer::Cost),
];

pub struct ResultsFile {
    front: Front,
    rows: Vec<Row>,
    /// Of each row.
    totals: Vec<CaseTotals>,
    histories: HashMap<TrialId, Vec<Entry>>,
}

#[derive(Clone, Deserialize)]
struct TrialResult {
    id: Option<String>,
    outcome: Outcome,
    error_source: Option<ErrorSource>,
    error: Option<String>,
    #[serde(default)]
    unfinished: bool,
    #[serde(default)]
    checks: Vec<CheckResult>,
}

impl ResultsFile {
    /// `name` stands in for the suite's, which AgentCI's files lack.
    pub fn read(text: &str, name: &str) -> Result<Self, String> {
        // AgentCI prints a banner before its JSON.
        let start = if text.trim_start().starts_with(['{', '[']) {
            0
        } else {
            text.find("\n{").unwrap_or(0)
        };
        let mut documents = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let document = documents
            .next()
            .ok_or("it is empty")?
            .map_err(|error| format!("it is not JSON: {error}"))?;
        if let Some(newer) =
            document["schema_version"].as_u64().filter(|v| *v > SCHEMA_VERSION.into())
        {
            return Err(format!(
                "it has format {newer}, and this runlines reads up to {SCHEMA_VERSION}; upgrade runlines"
            ));
        }
        let results = document["results"].as_array().ok_or("it has no list of `results`")?;
        let repeated = document["stability"]["queries"].as_array().into_iter().flatten();
        let verdicts: HashMap<_, _> =
            repeated.map(|q| (q["query"].as_str(), &q["verdicts"])).collect();
        let mut file = Self {
            front: Front::default(),
            rows: Vec::new(),
            totals: Vec::new(),
            histories: HashMap::new(),
        };
        for (result, number) in results.iter().zip(1..) {
            let trials = trials_of(result, verdicts.get(&result["query"].as_str()).copied());
            file.add(result, trials.map_err(|why| format!("result {number} {why}"))?);
        }
        file.sum_up(&document, name);
        Ok(file)
    }

    pub fn write_html(self, out: &mut dyn Write) -> io::Result<()> {
        let history = &|id| Ok(self.histories.get(&id).cloned().unwrap_or_default());
        let survey = Survey::of_results(self.front, self.rows, history)?;
        Document { survey, history, experiments: Vec::new(), resume: None, is_summary: true }
            .write(out)
    }

    fn add(&mut self, result: &Value, trials: Vec<TrialResult>) {
        let query = result["query"].as_str().unwrap_or_default();
        let case = Arc::new(Case {
            id: CaseId(result["case"].as_str().map_or_else(|| excerpt(query, 80), Into::into)),
            script: vec![Message::user(query)],
            tags: Vec::deserialize(&result["tags"]).unwrap_or_default(),
            ..Case::default()
        });
        // The answer in the file is that of the trial that it names, else the last that finished.
        let is_named = |id: &str| result["shown_trial"] == id;
        let answered = trials.iter().position(|trial| trial.id.as_deref().is_some_and(is_named));
        let answered = answered.or(trials.iter().rposition(|trial| !trial.unfinished));
        let mut totals = CaseTotals::default();
        for trial in &trials {
            totals.add(Some(trial.outcome).filter(|_| !trial.unfinished), &trial.checks);
        }
        // AgentCI's files state no status.
        let has_failed = result["status"].as_str().map_or_else(
            || {
                let alone = decide(&RunFacts::of(&[CaseFacts::of(&totals)], &Default::default()));
                alone.cases[0].status == CaseStatus::Failed
            },
            |status| status == "failed",
        );
        self.totals.push(totals);
        let marks = trials.into_iter().enumerate().map(|(place, trial)| {
            let given = trial.id.as_ref().and_then(|id| id.parse().ok());
            let mut free =
                given.into_iter().chain((self.histories.len() as u32 + 1..).map(TrialId));
            let id = free.find(|id| !self.histories.contains_key(id)).unwrap_or(TrialId(0));
            let history = history_of(trial, Some(result).filter(|_| Some(place) == answered));
            let mark = Mark::of_record(&TrialRecord::of(&history));
            self.histories.insert(id, history);
            (id, mark)
        });
        let mut row = Row { case, label: "", score: String::new(), trials: marks.collect() };
        let (tally, has) = (row.tally(), |mark| row.trials.iter().any(|(_, own)| *own == mark));
        let Counts { pass, flaky, fail, error, open } = &mut self.front.cases;
        let (label, count) = match () {
            () if has_failed => ("FAIL", fail),
            () if tally.is_flaky() => ("FLAKY", flaky),
            () if has(Mark::Error) => ("ERROR", error),
            () if has(Mark::Unfinished) || tally.trials() == 0 => ("OPEN", open),
            () => (if has(Mark::Warn) { "WARN" } else { "PASS" }, pass),
        };
        *count += 1;
        row.label = label;
        if row.trials.len() > 1 {
            row.score = format!("{} of {} passed", tally.passes, tally.trials());
        }
        self.rows.push(row);
    }

    fn sum_up(&mut self, document: &Value, name: &str) {
        let front = &mut self.front;
        for (_, mark) in self.rows.iter().flat_map(|row| &row.trials) {
            *match mark {
                Mark::Pass | Mark::Warn => &mut front.trials.pass,
                Mark::Fail => &mut front.trials.fail,
                Mark::Error => &mut front.trials.error,
                Mark::Unfinished | Mark::Waiting => &mut front.trials.open,
            } += 1;
        }
        let cases: Vec<_> = self.totals.iter().map(CaseFacts::of).collect();
        let exit = decide(&RunFacts::of(&cases, &RunSettings::default())).exit;
        front.exit = u8::deserialize(&document["exit_code"]).unwrap_or(exit as u8);
        front.suite = document["suite"].as_str().unwrap_or(name).into();
        front.run_id = document["run_id"].as_str().unwrap_or_default().into();
        front.caveats = Vec::deserialize(&document["caveats"]).unwrap_or_default();
        front.is_fake = document["fake_roles"].as_array().is_some_and(|roles| !roles.is_empty());
        // The file's own rates, since those of an adaptive run do not count every trial.
        let mut stated = document["stability"].as_object().cloned().unwrap_or_default();
        stated.insert("flaky".into(), front.cases.flaky.into());
        let tallies: Vec<_> = self.rows.iter().map(Row::tally).collect();
        front
            .set_stability(Stability::deserialize(stated).ok().or_else(|| Stability::of(&tallies)));
        let roles = document["spend"].as_object().into_iter().flatten();
        front.set_spend(roles.map(|(role, spend)| (role.as_str(), spend_of(spend))));
        let since = SinceLast::deserialize(&document["since_last"]);
        since.iter().for_each(|since| front.set_since_last(since));
        front.rules = document["rules"].clone();
        front.is_stopped = front.trials.open > 0;
        if document["baseline"].is_object() {
            front.gate = change_by_gate(document, Vec::new());
        }
    }
}

/// AgentCI has the checks of a query's last run, and only the verdicts of the others.
fn trials_of(result: &Value, verdicts: Option<&Value>) -> Result<Vec<TrialResult>, String> {
    if let Some(trials) = result.get("trials") {
        return Vec::deserialize(trials).map_err(|error| format!("has damaged `trials`: {error}"));
    }
    let failed = result["hard_fail"].as_bool().ok_or("has neither `trials` nor `hard_fail`")?;
    let trial = |passed, checks| {
        let outcome = if passed { Outcome::Pass } else { Outcome::Fail };
        TrialResult {
            id: None,
            outcome,
            error_source: None,
            error: None,
            unfinished: false,
            checks,
        }
    };
    let checks = LAYERS.iter().filter_map(|(name, layer)| {
        let status = Status::deserialize(&result[name]["status"]).ok()?;
        let messages = result[name]["messages"].as_array().into_iter().flatten().map(text_of);
        Some(CheckResult::new(*layer, name, status, Vec::from_iter(messages).join("; ")))
    });
    let mut earlier =
        verdicts.and_then(|all| Vec::<bool>::deserialize(all).ok()).unwrap_or_default();
    earlier.pop();
    let earlier = earlier.into_iter().map(|passed| trial(passed, Vec::new()));
    Ok(earlier.chain([trial(!failed, checks.collect())]).collect())
}

fn history_of(trial: TrialResult, answered: Option<&Value>) -> Vec<Entry> {
    let mut events = vec![Event::Started];
    if let Some(result) = answered {
        let text = |key: &str| result[key].as_str().unwrap_or_default();
        let total_duration_ms = result["cost"]["details"]["actual"]["latency_ms"].as_f64();
        let (message, trace) = (
            Message::assistant(text("answer")),
            Trace { total_duration_ms, ..Trace::words_only() },
        );
        events.push(Event::UserSaid {
            message: Message::user(text("query")),
            last: true,
            key: None,
        });
        events.push(Event::TargetSaid { message, trace, reported: None, out_of_steps: false });
    }
    let warned = trial.checks.iter().any(|check| check.status.is_warning());
    let error =
        trial.error_source.zip(trial.error).map(|(source, why)| TrialError::new(source, why));
    let verdict =
        Verdict { outcome: trial.outcome, error, warned, spend: Default::default(), ended: None };
    events.push(Event::Checked(trial.checks));
    events.extend((!trial.unfinished).then_some(Event::Finished(verdict)));
    events.into_iter().map(Entry::from).collect()
}

fn spend_of(stated: &Value) -> Spend {
    let count = |key: &str| stated[key].as_u64().unwrap_or(0);
    let unknown = |key: &str| if stated[key].is_null() { count("calls").max(1) } else { 0 };
    Spend {
        calls: count("calls"),
        input_tokens: count("input_tokens"),
        output_tokens: count("output_tokens"),
        known_cost_usd: stated["cost_usd"].as_f64().unwrap_or(0.0),
        unpriced_calls: unknown("cost_usd"),
        uncounted_calls: unknown("input_tokens"),
    }
}
