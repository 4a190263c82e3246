//! The table as people read it.

use std::io::{self, Write};

use runlines_core::stats::gate::Verdict;
use runlines_core::text::{counted, excerpt, printable};
use serde::Serialize;
use serde_json::{Value, json};

use super::table::{Choice, Row, VariantTable};
use crate::console::{BOLD, DIM};
use crate::escape::{markdown_line, write_json};
use crate::formats::SCHEMA_VERSION;
use crate::words::{dollars, duration, percent, some_of};

const HEADINGS: [&str; 7] =
    ["Variant", "Pass rate (95%)", "Cost", "Latency", "Trials", "Against the first", "Broke"];

impl VariantTable {
    pub fn write_console(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows =
            self.rows().map(|row| row.map(|cell| printable(&excerpt(&cell, 60)).into_owned()));
        let rows = Vec::from_iter([HEADINGS.map(String::from)].into_iter().chain(rows));
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for (place, row) in rows.iter().enumerate() {
            let cells =
                row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column)));
            let line = Vec::from_iter(cells).join("  ");
            let style = if place == 0 { DIM } else { anstyle::Style::new() };
            writeln!(out, "{style}{}{style:#}", line.trim_end())?;
        }
        self.notes()
            .iter()
            .try_for_each(|note| writeln!(out, "{DIM}{}{DIM:#}", printable(note)))?;
        writeln!(out, "{BOLD}{}{BOLD:#}", printable(&self.choice.summary))
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "## Variants\n\n{}\n", markdown_line(&self.choice.summary))?;
        writeln!(out, "| {} |\n|---|---|--:|--:|--:|---|---|", HEADINGS.join(" | "))?;
        for row in self.rows() {
            writeln!(
                out,
                "| {} |",
                row.map(|cell| markdown_line(&excerpt(&cell, 200))).join(" | ")
            )?;
        }
        writeln!(out, "\n{}", markdown_line(&self.notes().join(" ")))
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            schema_version: u32,
            exit_code: u8,
            #[serde(flatten)]
            table: &'a VariantTable,
        }
        let exit_code = self.exit() as u8;
        write_json(out, &Document { schema_version: SCHEMA_VERSION, exit_code, table: self })
    }

    /// For a page.
    pub(crate) fn view(&self) -> Value {
        let dearest = self.variants.iter().filter_map(|row| row.cost_usd).fold(0.0, f64::max);
        // Such points of the plot are set side by side.
        let is_near = |a: &Row, b: &Row| {
            let within = |a: Option<f64>, b, gap| {
                a.zip(b).is_some_and(|(a, b): (f64, f64)| (a - b).abs() <= gap)
            };
            within(a.pass_rate, b.pass_rate, 0.04)
                && within(a.cost_usd, b.cost_usd, 0.015 * dearest)
        };
        let rows = self.variants.iter().enumerate().map(|(place, row)| {
            let mut view = json!(row);
            (view["standing"], view["broke"]) = (row.standing(place).into(), row.broke().into());
            view["covers"] =
                self.variants[..place].iter().filter(|other| is_near(row, other)).count().into();
            view["counted_trials"] = row.counted_trials().into();
            view
        });
        json!({"rows": Vec::from_iter(rows), "choice": self.choice, "notes": self.notes()})
    }

    fn rows(&self) -> impl Iterator<Item = [String; 7]> {
        self.variants.iter().enumerate().map(|(place, row)| {
            let rate = row.pass_rate.zip(row.interval.map(|ends| ends.map(percent)));
            let unknown = || if rate.is_some() { "unknown" } else { "" }.to_owned();
            [
                row.name.clone(),
                rate.as_ref().map_or("none".into(), |(rate, [low, high])| {
                    format!("{} ({low} to {high})", percent(*rate))
                }),
                row.cost_usd.map_or_else(unknown, dollars),
                row.latency_ms.map_or_else(unknown, duration),
                row.counted_trials(),
                row.standing(place),
                row.broke(),
            ]
        })
    }

    fn notes(&self) -> Vec<String> {
        let about = |what: &str, applies: fn(&Row) -> bool| {
            let names = Vec::from_iter(
                self.variants.iter().filter(|row| applies(row)).map(|row| &row.name),
            );
            (!names.is_empty()).then(|| format!("{what}: {}.", some_of(&names, names.len())))
        };
        let left_out = some_of(&self.left_out, self.left_out.len());
        let notes = [
            Some("Cost and latency are the agent's, for one conversation.".into()),
            about("Stopped early, as clearly worse than another", |row| {
                row.stopped_early && !row.missed_swap
            }),
            about("Some trials have no verdict, and are in no rate", |row| {
                row.errors > 0 && !row.missed_swap
            }),
            about("Played by a mock or a fake model", |row| row.fake),
            (!left_out.is_empty())
                .then(|| format!("Left out, since not every run has them: {left_out}.")),
        ];
        notes.into_iter().flatten().collect()
    }
}

impl Row {
    fn standing(&self, place: usize) -> String {
        let word = match self.verdict {
            _ if self.missed_swap => return "not tested".into(),
            _ if place == 0 => return String::new(),
            None => return "no verdict".into(),
            Some(Verdict::Worse) => "worse",
            Some(Verdict::Undecided) => "undecided",
            Some(Verdict::Better) => "better",
            Some(Verdict::NoChange) => "no change shown",
        };
        let points = (self.difference.unwrap_or_default() * 100.0).round() + 0.0;
        match &self.worse_cases[..] {
            cases @ [_, ..] if points >= 0.0 => {
                format!("{word} in {} ({points:+} in all)", some_of(cases, cases.len()))
            }
            _ => format!("{word} ({points:+})"),
        }
    }

    fn counted_trials(&self) -> String {
        match self.errors {
            0 => self.trials.to_string(),
            errors => format!("{} of {}", self.trials - errors, self.trials),
        }
    }

    fn broke(&self) -> String {
        let all = Vec::from_iter(self.broken_rules.iter().chain(&self.broken_prohibitions));
        some_of(&all, all.len())
    }
}

impl Choice {
    pub(super) fn describe(&self, variants: usize) -> String {
        let within = format!("within {} points of the best", (self.margin * 1000.0).round() / 10.0);
        let why = "a broken prohibition, no real pass, or too few verdicts";
        let mut sentences = vec![match &self.variant {
            _ if variants == 1 => return "There is no other variant to compare with.".into(),
            None if self.excluded.len() == variants => {
                return format!("No variant can be chosen, since each has {why}.");
            }
            None => format!("No variant is shown to be {within}."),
            Some(name) if self.excluded.len() + 1 == variants => {
                format!("Only {name} can be chosen.")
            }
            Some(name) if self.by_cost => {
                format!("Choose {name}: it is the cheapest that is shown to be {within}.")
            }
            Some(name) => {
                format!("Choose {name}: it is shown to be {within}. Some costs are unknown.")
            }
        }];
        if let (Some(name), Some(count), Some(more)) =
            (&self.undecided, self.count, self.more_trials)
        {
            let more = counted(more, "more trial");
            sentences.push(format!(
                "To show that for {name} would take about {more} of each variant (-n {count})."
            ));
        }
        if !self.excluded.is_empty() {
            let names = some_of(&self.excluded, self.excluded.len());
            sentences.push(format!("Excluded for {why}: {names}."));
        }
        sentences.join(" ")
    }
}
