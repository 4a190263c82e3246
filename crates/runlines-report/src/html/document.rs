//! The report as one file.

use std::io::{self, Write};

use runlines_engine::event::Entry;
use runlines_engine::trial::TrialId;
use serde_json::{Value, json};

use super::survey::{Mark, Row};
use super::{Pages, Survey, Talk, experiments};
use crate::Report;

const MOST_ROWS: usize = 1000;
const MARKS_IN_A_ROW: usize = 20;
const MOST_CONVERSATIONS: usize = 1000;
/// Of all conversations together. No single one takes more than a quarter.
const MOST_BYTES: usize = 16 << 20;

pub(super) struct Document<'a> {
    pub(super) survey: Survey,
    pub(super) history: &'a dyn Fn(TrialId) -> io::Result<Vec<Entry>>,
    pub(super) experiments: Vec<Value>,
    /// Made from a results file, which holds no whole conversation.
    pub(super) is_summary: bool,
}

/// The conversations that fit into the file.
#[derive(Default)]
struct Sections {
    html: String,
    trials: Vec<TrialId>,
    pairs: Vec<TrialId>,
    refused: usize,
}

pub fn write_html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        survey: Survey::of(report, None)?,
        history: &|id| Ok(report.run.history(id)?),
        experiments: experiments(&report.run.dir),
        is_summary: false,
    };
    document.write(out)
}

impl Document<'_> {
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (pages, all) = (Pages::load(), &self.survey.rows);
        let rows = &all[..all.len().min(MOST_ROWS)];
        let sections = self.sections(&pages, rows)?;
        let listed = rows.iter().map(|row| {
            let mut view = row.view(MARKS_IN_A_ROW);
            view["views"] = json!(row.views());
            view
        });
        let begun =
            all.iter().flat_map(|row| &row.trials).filter(|(_, mark)| *mark != Mark::Waiting);
        let set = |ids: &[TrialId]| Value::from_iter(ids.iter().map(|id| (id.to_string(), true)));
        let values = json!({
            "nonce": format!("{:032x}", fastrand::u128(..)),
            "front": self.survey.front,
            "charts": self.survey.charts,
            "choices": self.survey.choices(),
            "listing": {"rows": Vec::from_iter(listed), "total": rows.len()},
            "experiments": self.experiments,
            "is_summary": self.is_summary,
            "left_out": {"cases": all.len() - rows.len(), "trials": begun.count() - sections.trials.len()},
            "kept": set(&sections.trials),
            "kept_pairs": set(&sections.pairs),
            "sections": sections.html,
        });
        out.write_all(pages.render("report.html", values)?.as_bytes())
    }

    /// First the trial that tells most of each case that went wrong, then the pairs, then the rest.
    fn sections(&self, pages: &Pages, rows: &[Row]) -> io::Result<Sections> {
        let mut sections = Sections::default();
        let talk = |row: &Row, place: usize| {
            io::Result::Ok(Talk::new(row.trial(place), (self.history)(row.trials[place].0)?))
        };
        let mut order = Vec::new();
        for row in rows {
            let (telling, is_sound) = (row.telling(), row.label == "PASS");
            let shown = (0..row.trials.len().min(MARKS_IN_A_ROW)).filter(|n| Some(*n) != telling);
            order.extend(telling.map(|place| (if is_sound { 3 } else { 0 }, row, Some(place))));
            order.extend(row.pair().filter(|_| !self.is_summary).map(|_| (1, row, None)));
            let rank = |place: usize| if row.trials[place].1 < Mark::Pass { 2 } else { 4 };
            order.extend(shown.map(|place| (rank(place), row, Some(place))));
        }
        order.retain(|(_, row, place)| place.is_none_or(|n| row.trials[n].1 != Mark::Waiting));
        order.sort_by_key(|(rank, ..)| *rank);
        for (_, row, place) in order {
            if sections.is_full() {
                break;
            }
            let listed = row.view(MARKS_IN_A_ROW);
            if let Some(place) = place {
                let id = row.trials[place].0;
                let values = json!({
                    "talk": talk(row, place)?.view(&format!("trial-{id}"), &[]),
                    "siblings": listed["trials"],
                    "pair": (!self.is_summary).then_some(&listed["pair"]),
                    "is_summary": self.is_summary,
                    "shrunk": self.experiments.iter().find(|e| e["name"] == format!("shrink-{id}")),
                });
                if sections.add(&pages.render("parts/trial.html", values)?) {
                    sections.trials.push(id);
                }
            } else if let Some([pass, fail]) = row.pair() {
                let id = row.trials[pass].0;
                let pair = talk(row, pass)?.beside(&talk(row, fail)?, &format!("pair-{id}"));
                if sections.add(&pages.render("parts/pair.html", json!({"pair": pair}))?) {
                    sections.pairs.push(id);
                }
            }
        }
        Ok(sections)
    }
}

impl Sections {
    fn add(&mut self, html: &str) -> bool {
        let fits = html.len() <= (MOST_BYTES / 4).min(MOST_BYTES - self.html.len());
        match fits {
            true => self.html += html,
            false => self.refused += 1,
        }
        fits
    }

    fn is_full(&self) -> bool {
        const MOST_REFUSALS: usize = 20;
        self.trials.len() == MOST_CONVERSATIONS || self.refused == MOST_REFUSALS
    }
}
