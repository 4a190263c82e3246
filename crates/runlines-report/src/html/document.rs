//! The report as one file.

use std::io::{self, Write};

use runlines_engine::event::Entry;
use runlines_engine::trial::TrialId;
use serde_json::{Value, json};

use super::survey::{Mark, Row};
use super::{Pages, Survey, Talk, experiments};
use crate::Report;
use crate::words::resume_command;

const MOST_ROWS: usize = 1000;
const MOST_MARKS: usize = 10_000;
const MOST_MARKS_IN_A_ROW: usize = 500;
const MOST_CONVERSATIONS: usize = 1000;
/// Of all conversations together. No single one takes more than a quarter.
const MOST_BYTES: usize = 16 << 20;
/// After this many that did not fit, no more are tried.
const MOST_REFUSALS: usize = 20;

pub(super) struct Document<'a> {
    pub(super) survey: Survey,
    pub(super) history: &'a dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    pub(super) experiments: Vec<Value>,
    /// The command that plays what the run still lacks.
    pub(super) resume: Option<String>,
    /// Made from a results file, which contains no whole conversation.
    pub(super) is_summary: bool,
}

/// What earns a part its place in the file, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Example,
    WorstOfWrongCase,
    Pair,
    Wrong,
    FirstOfSoundCase,
    Sound,
}

pub fn write_html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        survey: Survey::of(report, None)?,
        history: &|id| Ok(report.run.history(id)?),
        experiments: experiments(&report.run.dir),
        resume: Some(resume_command(&report.run.dir)),
        is_summary: false,
    };
    document.write(out)
}

/// For the one script that a file's policy allows.
pub(super) fn nonce() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Document<'_> {
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (pages, all) = (Pages::load(), &self.survey.rows);
        let rows = &all[..all.len().min(MOST_ROWS)];
        let marks = MOST_MARKS_IN_A_ROW.min(MOST_MARKS / rows.len().max(1));
        let (sections, kept) = self.sections(&pages, marks)?;
        let listed = rows.iter().map(|row| {
            let mut view = row.view(0..marks);
            view["views"] = json!(row.views());
            view
        });
        let trials = all.iter().flat_map(|row| &row.trials);
        let begun = trials.filter(|(_, mark)| *mark != Mark::Waiting).count();
        let values = json!({
            "nonce": nonce(),
            "front": self.survey.front,
            "resume": self.resume,
            "rule_trials": self.survey.rule_trials(),
            "charts": self.survey.charts,
            "choices": self.survey.choices(),
            "listing": {"rows": Vec::from_iter(listed)},
            "experiments": self.experiments,
            "is_summary": self.is_summary,
            "left_out": {"cases": all.len() - rows.len(), "trials": begun - kept},
            "sections": sections,
        });
        out.write_all(pages.render("report.html", values)?.as_bytes())
    }

    /// The conversations and pairs that fit, and how many conversations those are.
    fn sections(&self, pages: &Pages, marks: usize) -> io::Result<(String, usize)> {
        let (mut html, mut kept, mut refused) = (String::new(), 0, 0);
        for (claim, row, place) in self.claims(marks) {
            if kept == MOST_CONVERSATIONS || refused == MOST_REFUSALS {
                break;
            }
            let section = match claim {
                Claim::Pair => self.pair(pages, row)?,
                _ => self.conversation(pages, row, place)?,
            };
            if section.len() > (MOST_BYTES / 4).min(MOST_BYTES - html.len()) {
                refused += 1;
                continue;
            }
            html += &section;
            kept += usize::from(claim != Claim::Pair);
        }
        Ok((html, kept))
    }

    /// The parts that the file links to, in the order that they get a place.
    fn claims(&self, marks: usize) -> Vec<(Claim, &Row, usize)> {
        let (cited, mut claims) = (self.survey.cited(), Vec::new());
        for (number, row) in self.survey.rows.iter().enumerate() {
            let (telling, is_listed) = (row.telling(), number < MOST_ROWS);
            for (place, (id, mark)) in row.trials.iter().enumerate() {
                let claim = match (Some(place) == telling, *mark) {
                    _ if cited.contains(id) => Claim::Example,
                    (is_telling, _) if !is_listed || (place >= marks && !is_telling) => continue,
                    (_, Mark::Waiting) => continue,
                    (true, Mark::Pass) => Claim::FirstOfSoundCase,
                    (false, Mark::Pass) => Claim::Sound,
                    (true, _) => Claim::WorstOfWrongCase,
                    (false, _) => Claim::Wrong,
                };
                claims.push((claim, row, place));
            }
            if is_listed && !self.is_summary && row.pair().is_some() {
                claims.push((Claim::Pair, row, 0));
            }
        }
        claims.sort_by_key(|(claim, ..)| *claim);
        claims
    }

    fn talk(&self, row: &Row, place: usize) -> io::Result<Talk> {
        Ok(Talk::new(row.trial(place), (self.history)(row.trials[place].0)?))
    }

    fn conversation(&self, pages: &Pages, row: &Row, place: usize) -> io::Result<String> {
        let (talk, pair) = (self.talk(row, place)?, row.pair().filter(|_| !self.is_summary));
        let shrink = format!("shrink-{}", talk.id());
        let values = json!({
            "talk": talk.view(&format!("trial-{}", talk.id()), &[]),
            "siblings": row.trials[Row::nearby(place, row.trials.len())],
            "pair": pair.map(|places| places.map(|place| row.trials[place].0)),
            "is_summary": self.is_summary,
            "is_live": self.survey.front.journal_position.is_live,
            "resume": self.resume,
            "shrunk": self.experiments.iter().find(|experiment| experiment["name"] == shrink),
        });
        pages.render("parts/trial.html", values)
    }

    fn pair(&self, pages: &Pages, row: &Row) -> io::Result<String> {
        let Some([pass, fail]) = row.pair() else { return Ok(String::new()) };
        let (pass, fail) = (self.talk(row, pass)?, self.talk(row, fail)?);
        let pair = pass.beside(&fail, &format!("pair-{}", pass.id()));
        pages.render("parts/pair.html", json!({"pair": pair}))
    }
}
