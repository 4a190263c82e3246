//! Run folders that agent-convo wrote, read as journal events.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use runlines_core::checks::{CheckResult, Layer, Status};
use runlines_core::env::Secrets;
use runlines_core::suite::{Brief, Case, CaseId, Persona, RunSettings, Suite};
use runlines_core::text::split_reasoning;
use runlines_core::trace::Trace;
use runlines_core::{Completeness, ErrorSource, Message, Outcome, TrialError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::event::{Decision, Ending, Entry, Event, Observation, Verdict};
use crate::journal::{JournalError, SqliteReader};
use crate::run::writable::Beginning;
use crate::run::{Header, JOURNAL_FILE, Origin, Plan, RunError};
use crate::trial::TrialId;

pub(crate) const MANIFEST: &str = "manifest.json";
const TRANSCRIPT: &str = "transcript.jsonl";

pub(crate) struct AgentConvoFolder {
    dir: PathBuf,
    manifest: Manifest,
}

#[derive(Deserialize)]
struct Manifest {
    run_id: String,
    name: String,
    count: std::num::NonZeroU32,
    total_conversations: u32,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Metadata {
    persona_id: String,
    persona_name: String,
    scenario_id: String,
    scenario_goal: String,
    max_turns: u32,
}

#[derive(Deserialize)]
struct Said {
    turn: u32,
    agent: Speaker,
    content: String,
    ts: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaker {
    Tester,
    Target,
}

#[derive(Deserialize)]
struct Decided {
    turn: u32,
    decision: Decision,
    feedback: Option<String>,
}

fn answered(content: &str, words: &Completeness) -> Event {
    let (answer, mut trace) = (split_reasoning(content).1, Trace::words_only());
    trace.coverage.words.and(words);
    trace.target_error = answer.trim().is_empty().then(|| "the reply is empty".to_owned());
    Event::TargetSaid {
        message: Message::assistant(answer),
        trace,
        reported: None,
        out_of_steps: false,
    }
}

impl AgentConvoFolder {
    pub(crate) fn open(dir: &Path) -> Result<Self, RunError> {
        let path = dir.join(MANIFEST);
        let text = fs_err::read(&path).map_err(|_| RunError::NotARun(dir.to_owned()))?;
        let manifest = serde_json::from_slice(&text);
        let manifest =
            manifest.map_err(|error| RunError::Unusable { path, message: error.to_string() })?;
        Ok(Self { dir: dir.to_owned(), manifest })
    }

    /// A journal for reading, with cases made from what the conversations say of themselves.
    pub(crate) fn in_memory(&self) -> Result<SqliteReader, RunError> {
        let unknown =
            |number| Case { id: CaseId(format!("unstarted-{number}")), ..Case::default() };
        let cases = (1..=self.case_count())
            .map(|number| self.case(number).unwrap_or_else(|| unknown(number)));
        let suite = Suite {
            name: self.manifest.name.clone(),
            cases: cases.map(Arc::new).collect(),
            ..Suite::default()
        };
        let read = || {
            let database = rusqlite::Connection::open_in_memory()?;
            self.begin(&suite, |beginning, prefixes| beginning.write(&database, prefixes))?;
            SqliteReader::of(database)
        };
        read().map_err(RunError::journal(&self.dir))
    }

    /// Writes a journal into the folder, if `suite` has the cases that the run began with.
    pub(crate) fn adopt(&self, suite: &Suite) -> Result<(), RunError> {
        if suite.cases.len() != self.case_count() as usize {
            let (then, now) = (self.case_count(), suite.cases.len());
            return Err(RunError::Changed(format!("it had {then} scenarios, and has {now}")));
        }
        let essence = |case: &Case| {
            let brief = case.brief.as_deref().cloned().unwrap_or_default();
            (brief.persona.id, brief.scenario_id, brief.goal.trim().to_owned(), case.max_replies)
        };
        for (now, number) in suite.cases.iter().zip(1..) {
            if let Some(then) = self.case(number).filter(|then| essence(then) != essence(now)) {
                return Err(RunError::Changed(format!(
                    "the place, goal or max_turns of {} has changed",
                    then.id
                )));
            }
        }
        let part = self.dir.join("run.db.part");
        let _ = fs_err::remove_file(&part);
        let written =
            self.begin(suite, |beginning, prefixes| beginning.write_file(&part, prefixes));
        written.map_err(RunError::journal(&self.dir))?;
        Ok(fs_err::rename(part, self.dir.join(JOURNAL_FILE))?)
    }

    fn begin(
        &self,
        suite: &Suite,
        write: impl FnOnce(Beginning<'_>, crate::run::Prefixes<'_>) -> Result<bool, JournalError>,
    ) -> Result<bool, JournalError> {
        let Manifest { run_id, created_at, count, total_conversations, .. } = &self.manifest;
        let header =
            Header { id: run_id.clone(), created_at: *created_at, ..Header::new(Origin::Live) };
        let suite =
            Suite { run: RunSettings { count: count.get(), ..suite.run.clone() }, ..suite.clone() };
        let plan = Plan::Even(count.get());
        let mut prefixes =
            (1..=*total_conversations).map(|id| Ok((TrialId(id), self.history(TrialId(id)))));
        write(
            Beginning { header: &header, suite: &suite, plan: &plan, secrets: &Secrets::default() },
            &mut prefixes,
        )
    }

    fn case_count(&self) -> u32 {
        self.manifest.total_conversations / self.manifest.count
    }

    fn case(&self, number: u32) -> Option<Case> {
        let mut repeats =
            (0..self.manifest.count.get()).map(|n| TrialId(number + n * self.case_count()));
        let said: Metadata = repeats.find_map(|id| self.document(id, "metadata.json"))?;
        let id = CaseId(format!("{}/{}", said.persona_id, said.scenario_id));
        let persona =
            Persona { id: said.persona_id, name: said.persona_name, ..Persona::default() };
        let brief = Brief {
            persona,
            scenario_id: said.scenario_id,
            goal: said.scenario_goal,
            ..Brief::default()
        };
        Some(Case {
            id,
            simulated: true,
            brief: Some(brief.into()),
            max_replies: said.max_turns.div_ceil(2),
            ..Case::default()
        })
    }

    fn history(&self, id: TrialId) -> Vec<Entry> {
        let mut at = self.manifest.created_at;
        let decisions: Vec<Decided> = self.lines(id, "events.jsonl");
        let mut events = Vec::new();
        let transcript: Vec<Said> = self.lines(id, TRANSCRIPT);
        let words = self.words_read(id, transcript.len());
        for said in transcript {
            at = said.ts;
            if events.is_empty() {
                events.push(Entry { at, event: Event::Started });
            }
            let event = match said.agent {
                Speaker::Tester => {
                    Event::UserSaid { message: Message::user(said.content), last: false, key: None }
                }
                Speaker::Target => answered(&said.content, &words),
            };
            events.push(Entry { at, event });
            events.extend(decisions.iter().rfind(|decided| decided.turn == said.turn).map(
                |decided| {
                    let (decision, feedback) =
                        (decided.decision, decided.feedback.clone().unwrap_or_default());
                    Entry {
                        at,
                        event: Event::Observed(Observation {
                            decision,
                            feedback,
                            tester_left_role: false,
                        }),
                    }
                },
            ));
        }
        let ending = match decisions.last().map(|decided| decided.decision) {
            Some(Decision::HaltSuccess) => Ending::HaltSuccess,
            Some(Decision::HaltFailure) => Ending::HaltFailure,
            _ => Ending::TurnLimit,
        };
        events.extend(self.last_events(id, ending).into_iter().map(|event| Entry { at, event }));
        events
    }

    /// Partial if a row was passed over, other than a last one that a kill left half written.
    fn words_read(&self, id: TrialId, rows_read: usize) -> Completeness {
        let text = self.read(id, TRANSCRIPT);
        let rows = text.split_inclusive(|byte| *byte == b'\n');
        let is_whole =
            |row: &&[u8]| row.ends_with(b"\n") || serde_json::from_slice::<Value>(row).is_ok();
        let rows = rows.filter(|row| !row.trim_ascii().is_empty()).filter(is_whole);
        match rows.count() > rows_read {
            true => Completeness::partial(format!(
                "a row of {TRANSCRIPT} is no message of `tester` or `target`; mend or remove it"
            )),
            false => Completeness::Complete,
        }
    }

    fn last_events(&self, id: TrialId, ending: Ending) -> Vec<Event> {
        let finished = |outcome, error| {
            Event::Finished(Verdict {
                outcome,
                error,
                warned: false,
                spend: Default::default(),
                ended: None,
            })
        };
        let grade: Value = self.document(id, "grade.json").unwrap_or_default();
        let state: Value = self.document(id, "state.json").unwrap_or_default();
        let (outcome, status) = match grade["result"].as_str() {
            Some("pass") => (Outcome::Pass, Status::Pass),
            Some("fail") => (Outcome::Fail, Status::Fail),
            _ if state["status"] == "failed" => {
                let from = if state["next_agent"] == "tester" {
                    ErrorSource::Tester
                } else {
                    ErrorSource::Target
                };
                let error = TrialError::new(from, state["error"].as_str().unwrap_or_default());
                return vec![finished(Outcome::Error, Some(error))];
            }
            _ => return Vec::new(),
        };
        let rationale = grade["rationale"].as_str().unwrap_or_default();
        let result = CheckResult::new(Layer::Correctness, "grades", status, rationale);
        vec![
            Event::Ended(ending),
            Event::Checked(Vec::new()),
            Event::Judged(vec![result]),
            finished(outcome, None),
        ]
    }

    fn read(&self, id: TrialId, name: &str) -> Vec<u8> {
        std::fs::read(self.dir.join("conversations").join(id.to_string()).join(name))
            .unwrap_or_default()
    }

    fn document<T: DeserializeOwned>(&self, id: TrialId, name: &str) -> Option<T> {
        serde_json::from_slice(&self.read(id, name)).ok()
    }

    /// Rows of other kinds, and a last one that a kill left half written, are passed over.
    fn lines<T: DeserializeOwned>(&self, id: TrialId, name: &str) -> Vec<T> {
        let text = self.read(id, name);
        text.split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}
