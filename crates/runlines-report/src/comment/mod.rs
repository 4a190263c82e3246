//! The comment in a pull request. Text that is not ours reaches it only through `inert`.

mod cases;
mod inert;
mod lookup;

use std::io;

use runlines_analysis::exploration::{Conversation, Exploration};
use runlines_core::stats::gate::Verdict;
use runlines_core::text::{counted, excerpt};
use runlines_core::verdict::CaseStatus;

use self::cases::{Shown, shown_cases};
use self::inert::{code, sentence};
pub use self::lookup::BaselineLookup;
use crate::words::{cost, headline};
use crate::{ErrorGroup, Report, error_groups, exploration};

/// GitHub refuses more than 65,536 characters. The rest is for the marker.
const MOST_BYTES: usize = 65_000;
/// The most cases, and the most findings, that get a section.
const MOST_SECTIONS: usize = 10;
const MOST_IN_A_LIST: usize = 40;
const MOST_ERRORS: usize = 3;

pub struct Comment<'a> {
    /// The job's. `None` if it was cut off.
    pub exit_code: Option<u8>,
    /// What tells this job from others on the same suite.
    pub labels: &'a [String],
    pub commit: &'a str,
    pub baseline: &'a BaselineLookup,
    pub report: Option<&'a Report>,
    /// Whether a search was to follow the run.
    pub explores: bool,
    pub exploration: Option<&'a Exploration>,
    pub report_url: Option<&'a str>,
    pub log_url: &'a str,
}

/// The comment's blocks, each with a limit on how much it shows.
struct Blocks {
    blocks: Vec<String>,
    most_sections: usize,
    most_items: usize,
}

impl Comment<'_> {
    /// Markdown that fits a comment. What does not fit is counted.
    pub fn text(&self) -> io::Result<String> {
        let cases = self.report.map(|report| shown_cases(report, MOST_SECTIONS)).transpose()?;
        let errors = self.report.map(error_groups).transpose()?.unwrap_or_default();
        let mut text = String::new();
        let whole_lists = (1..=MOST_SECTIONS).rev().map(|sections| (sections, MOST_IN_A_LIST));
        for (most_sections, most_items) in whole_lists.chain([(1, 10), (1, 3), (0, 1)]) {
            let mut out = Blocks { blocks: self.head(), most_sections, most_items };
            if let Some((report, (shown, total))) = self.report.zip(cases.as_ref()) {
                out.summary(report);
                out.cases(report, shown, *total);
                out.rules_and_errors(report, &errors);
            }
            if self.explores {
                out.exploration(self.exploration);
            }
            text = out.blocks.join("\n\n") + "\n";
            if text.len() <= MOST_BYTES {
                break;
            }
        }
        Ok(text)
    }

    fn head(&self) -> Vec<String> {
        let (sign, verdict) = self.verdict();
        let suite = self.report.map(|report| &report.run.suite.name);
        let names = suite.into_iter().chain(self.labels).take(8);
        let names = String::from_iter(names.map(|name| format!(" {}", code(&excerpt(name, 60)))));
        let mut links = vec![format!("Commit {}", code(lookup::short(self.commit)))];
        links.extend(self.report_url.map(|url| format!("[Download the report]({url})")));
        links.push(format!("[Log]({})", self.log_url));
        if let BaselineLookup::Found { url, .. } = self.baseline {
            links.push(format!("[The baseline's run]({url})"));
        }
        let baseline = self.baseline.describe().unwrap_or_else(|| match self.report {
            Some(Report { gate: Some(_), .. }) => "The baseline is that of `--against`.".into(),
            _ => "Compared with nothing, so each case is judged by itself.".into(),
        });
        let mut blocks = vec![format!("### {sign} runlines{names}: {verdict}"), links.join(" · ")];
        blocks.push(match self.report {
            Some(_) => sentence(&baseline),
            None => "No run was made. The log says why.".into(),
        });
        blocks
    }

    fn verdict(&self) -> (&'static str, &'static str) {
        let gate = self.report.and_then(|report| report.gate.as_ref());
        let is_worse = gate.is_some_and(|gate| gate.verdict == Some(Verdict::Worse));
        let run_failed = self.report.is_some_and(|report| report.exit() as u8 == 1);
        let is_fake = self.report.is_some_and(|report| report.run.is_fake());
        match self.exit_code {
            Some(0) if self.report.is_none() => ("⚠️", "nothing was tested"),
            Some(0) if is_fake => ("⚠️", "passed, with fakes"),
            Some(0) => ("✅", "the gate passes"),
            Some(1) if is_worse => ("❌", "worse than the baseline"),
            Some(1) if !run_failed && self.exploration.is_some() => {
                ("❌", "the search broke a rule")
            }
            Some(1) => ("❌", "the agent failed"),
            _ => ("⚠️", "no verdict"),
        }
    }
}

impl Blocks {
    fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let mut items = Vec::from_iter(items);
        // The end stays, since a conversation goes wrong there.
        let (left_out, start) = (items.len().saturating_sub(self.most_items), self.most_items / 2);
        if left_out > 0 {
            items.drain(start..start + left_out);
            items.insert(start, format!("… {} left out", counted(left_out, "line")));
        }
        if !items.is_empty() {
            self.blocks.push(format!("- {}", items.join("\n- ")));
        }
    }

    fn sentences(&mut self, lines: impl IntoIterator<Item = String>) {
        self.list(lines.into_iter().map(|line| sentence(&line)));
    }

    fn summary(&mut self, report: &Report) {
        let mut lines = report.caveats();
        lines.extend(headline(report));
        let is_known = |case: &crate::CaseReport<'_>| {
            case.verdict.status == CaseStatus::Failed && case.verdict.gate == CaseStatus::Passed
        };
        let known = report.cases().filter(is_known).count();
        if known > 0 {
            let cases = counted(known, "failed case");
            lines.push(format!("Not shown to be worse than in the baseline: {cases}"));
        }
        let spend = report.totals.spend.total();
        lines.extend((spend.calls > 0).then(|| format!("Cost of this run: {}", cost(&spend))));
        self.sentences(lines);
        if let Some(gate) = &report.gate {
            self.blocks.push(format!("#### {}", sentence(&gate.title())));
            let unknown = (!gate.knows_cost()).then(|| "The change in cost is unknown".into());
            self.sentences(gate.lines().into_iter().chain(unknown));
        }
    }

    fn cases(&mut self, report: &Report, shown: &[Shown], total: usize) {
        for case in shown.iter().take(self.most_sections) {
            self.blocks.push(format!("#### {}: {}", case.word, code(&excerpt(&case.id, 200))));
            self.blocks.push(sentence(&case.note));
            self.list(case.failures.iter().map(|line| code(line)));
            self.conversation(&case.faults, &case.conversation);
        }
        let what = if report.gate.is_some() { "to look at" } else { "that failed" };
        self.left_out(total, "more case", what);
    }

    fn conversation(&mut self, faults: &[String], conversation: &Conversation) {
        let faults = faults.iter().map(|fault| ("fault", fault.clone()));
        let lines = faults.chain(exploration::turns(conversation));
        let before = self.blocks.len();
        self.list(lines.map(|(speaker, text)| format!("**{speaker}** {}", code(&text))));
        // As a quote, which sets it apart from the list before it.
        for block in &mut self.blocks[before..] {
            *block = format!("> {}", block.replace('\n', "\n> "));
        }
    }

    fn left_out(&mut self, total: usize, noun: &str, what: &str) {
        if total > self.most_sections {
            let more = counted(total - self.most_sections, noun);
            self.blocks.push(format!("**The report has {more} {what}.**"));
        }
    }

    fn rules_and_errors(&mut self, report: &Report, errors: &[ErrorGroup]) {
        let broken = Vec::from_iter(report.totals.rules.iter().filter(|rule| rule.broke > 0));
        if !broken.is_empty() {
            self.blocks.push("#### Broken rules".into());
        }
        self.list(broken.iter().map(|rule| {
            let all = counted(rule.conversations, "conversation");
            format!("{}, in {} of {all}", code(&excerpt(&rule.id, 200)), rule.broke)
        }));
        if !errors.is_empty() {
            self.blocks.push("#### Most frequent errors".into());
        }
        self.list(errors.iter().take(MOST_ERRORS).map(|group| {
            format!("{}: {}", counted(group.trials, "trial"), code(&group.error.to_string()))
        }));
    }

    fn exploration(&mut self, found: Option<&Exploration>) {
        let Some(found) = found else {
            self.blocks.push("#### `explore` did not start\n\nThe log says why.".into());
            return;
        };
        self.blocks.push(format!("#### `explore`: {}", exploration::headline(found)));
        let stopped = found.stopped.iter().map(|why| format!("It stopped early: {why}"));
        let seed = format!("Its seed was `{}`.", found.seed);
        self.sentences(exploration::conclusion(found).into_iter().chain(stopped).chain([seed]));
        for (finding, is_confirmed) in exploration::breaks(found).take(self.most_sections) {
            let word = if is_confirmed { "Found" } else { "Unconfirmed" };
            self.blocks.push(format!("#### {word}: {}", code(&excerpt(&finding.id, 200))));
            self.blocks.push(exploration::history_of(finding));
            self.list([code(&finding.message)]);
            let faults = Vec::from_iter(finding.faults.iter().map(exploration::fault_of));
            self.conversation(&faults, &finding.conversation);
        }
        self.left_out(exploration::breaks(found).count(), "more finding", "of the search");
    }
}
