//! `--format ndjson`: a run as events, one a line. Each trial and each case finishes exactly once,
//! whether the run is live, resumed or stored.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use runlines_core::locked;
use runlines_core::suite::{Case, CaseId, Suite};
use runlines_core::text::{excerpt, printable, text_of};
use runlines_core::trace::{SpanKind, Trace};
use runlines_core::verdict::{CaseTotals, CaseVerdict, RunFacts, decide};
use runlines_engine::event::{Entry, Event, Party};
use runlines_engine::run::{Plan, StoredRun, add_trial, facts_of};
use runlines_engine::trial::{Trial, TrialId, TrialRecord};
use runlines_engine::{Listener, Stop};
use serde::Serialize;
use serde_json::{Value, json};

use super::json::{SCHEMA_VERSION, document, result_of};
use crate::escape::write_json_line;
use crate::report::score_of;
use crate::{Finding, Report};

pub struct EventStream {
    suite: Arc<Suite>,
    /// The trials of every case, if a case's status follows from them alone.
    repeats: Option<u32>,
    told: Mutex<Told>,
    send: Box<dyn Fn(Vec<u8>) + Send + Sync>,
}

#[derive(Default)]
struct Told {
    trials: HashSet<TrialId>,
    cases: HashSet<CaseId>,
    open_cases: HashMap<CaseId, CaseTotals>,
}

/// A stored run, without what only a live one tells.
pub fn write_events(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write_json_line(out, &run_started(&report.run))?;
    notify_rest(report, &Told::default(), &mut |line| out.write_all(&line))
}

impl EventStream {
    pub fn start(run: &StoredRun, send: impl Fn(Vec<u8>) + Send + Sync + 'static) -> Self {
        let swaps = run.suite.target.swap().is_some_and(|swap| swap.parts().next().is_some());
        let waits =
            swaps || run.header.against.is_some() || !run.suite.run.flaky_sources.is_empty();
        let repeats = match run.plan {
            Plan::Even(repeats) if !waits => Some(repeats),
            _ => None,
        };
        let (suite, send) = (Arc::clone(&run.suite), Box::new(send));
        let stream = Self { suite, repeats, told: Mutex::default(), send };
        stream.notify(&run_started(run));
        stream
    }

    pub fn finish(&self, report: &Report) -> io::Result<()> {
        notify_rest(report, &locked(&self.told), &mut |line| {
            (self.send)(line);
            Ok(())
        })
    }

    fn notify(&self, event: &Value) {
        line(event).into_iter().for_each(&self.send);
    }
}

impl Listener for EventStream {
    fn noted(&self, trial: &Trial, entry: &Entry, _: &TrialRecord) {
        let (id, case) = (trial.id, &trial.case.id);
        let said = |role, text| json!({"type": "message", "id": id, "case": case, "role": role, "content": text});
        self.notify(&match &entry.event {
            Event::Started => json!({"type": "trial_started", "id": id, "case": case}),
            Event::UserSaid { message, .. } => said("user", message.text()),
            Event::TargetSaid { message, .. } => said("assistant", message.text()),
            _ => return,
        });
    }

    fn left(&self, trial: &Trial, record: &Arc<TrialRecord>) {
        if record.verdict.is_none() {
            return;
        }
        let (case, settings, told) = (&trial.case, &self.suite.run, &mut *locked(&self.told));
        told.trials.insert(trial.id);
        self.notify(&trial_finished(trial, TrialRecord::clone(record), None));
        let totals = told.open_cases.entry(case.id.clone()).or_default();
        add_trial(totals, case, record);
        if Some(totals.trials()) == self.repeats {
            let verdict = decide(&RunFacts::of(&[facts_of(case, totals)], settings)).cases[0];
            self.notify(&case_finished(case, totals, &verdict, score_of(totals, &verdict, None)));
            told.cases.insert(case.id.clone());
        }
    }
}

fn notify_rest(
    report: &Report,
    told: &Told,
    send: &mut dyn FnMut(Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "run_finished")]
    struct RunFinished<T> {
        report: T,
    }

    for case in report.cases().filter(|case| !told.cases.contains(&case.case.id)) {
        for trial in case.trials().filter(|trial| !told.trials.contains(&trial.id)) {
            let record = report.run.record(trial.id)?;
            send(line(&trial_finished(&trial, record, report.run.stop.as_ref()))?)?;
        }
        send(line(&case_finished(case.case, case.totals, case.verdict, case.score()))?)?;
    }
    send(line(&RunFinished { report: document(report)? })?)
}

fn line(event: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    write_json_line(&mut line, event).map(|()| line)
}

fn run_started(run: &StoredRun) -> Value {
    json!({
        "type": "run_started",
        "schema_version": SCHEMA_VERSION,
        "run_dir": run.dir.to_string_lossy(),
        "trials": run.plan.trial_count(&run.suite.cases),
    })
}

fn case_finished(case: &Case, totals: &CaseTotals, verdict: &CaseVerdict, score: String) -> Value {
    json!({
        "type": "case_finished",
        "case": case.id,
        "status": verdict.status,
        "flaky": totals.tally.is_flaky(),
        "tags": case.tags,
        "score": score,
    })
}

fn trial_finished(trial: &Trial, record: TrialRecord, stop: Option<&Stop>) -> Value {
    let message = |(party, message, _): (_, &runlines_core::Message, _)| {
        let role = if party == Party::Target { "assistant" } else { "user" };
        json!({"role": role, "content": message.text()})
    };
    let mut event = json!({
        "type": "trial_finished",
        "case": trial.case.id,
        "repetition": trial.repetition,
        "messages": record.messages().map(message).collect::<Vec<_>>(),
        "trace": record.trace(),
        "explanation": explanation(&record, stop),
    });
    if let (Some(event), Value::Object(result)) =
        (event.as_object_mut(), json!(result_of(trial, record, stop)))
    {
        event.extend(result);
    }
    event
}

/// What went wrong, and then the conversation. Empty if nothing did.
fn explanation(record: &TrialRecord, stop: Option<&Stop>) -> String {
    let mut lines: Vec<_> = match (&record.verdict, stop) {
        (Some(verdict), _) => verdict.error.iter().map(ToString::to_string).collect(),
        (None, Some(stop)) => vec![format!("the run stopped first: {stop}")],
        (None, None) => vec!["the trial has not finished".into()],
    };
    lines.extend(Finding::all_in(record).iter().flat_map(Finding::lines).map(Into::into));
    if lines.is_empty() {
        return String::new();
    }
    lines.push(String::new());
    let said = |who: &str, text: &str| format!("{who:<9} {}", text.replace('\n', "\n          "));
    for exchange in &record.exchanges {
        lines.push(said("user", &exchange.user.text()));
        if let Some(answer) = &exchange.answer {
            lines.extend(doings(&answer.trace).map(|(what, text)| said(what, &text)));
            lines.push(said("agent", &answer.message.text()));
        }
    }
    printable(lines.join("\n").trim_end()).into()
}

fn doings(trace: &Trace) -> impl Iterator<Item = (&'static str, String)> {
    let calls = trace.tool_calls().map(|call| {
        let arguments = Some(&call.arguments).filter(|value| !value.is_null()).map(text_of);
        ("tool", format!("{}({})", call.tool_name, excerpt(&arguments.unwrap_or_default(), 200)))
    });
    calls.chain(trace.spans.iter().filter_map(|span| match span.kind {
        SpanKind::Handoff => Some(("handoff", format!("to {}", span.to_agent.as_ref()?))),
        SpanKind::Guardrail if span.guardrail_triggered => Some(("guardrail", span.name.clone())),
        _ => None,
    }))
}
