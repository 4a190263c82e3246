//! A search of `explore`, as a page.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runlines_analysis::exploration::{Exploration, Finding, Refusal, RuleCoverage};
use runlines_analysis::{ExperimentFolder, ReadError};
use runlines_engine::run::ExperimentJournal;
use serde_json::{Value, json};

use super::Pages;
use super::document::nonce;
use super::talk::plain_turns;
use crate::exploration::{breaks, conclusion, fault_of, headline, history_of, state_of};
use crate::words::{cost, near, shell_word};

pub struct Search {
    pub found: Exploration,
    /// As the page's commands name it.
    pub folder: PathBuf,
    pub is_live: bool,
    pub stored_at: Option<Timestamp>,
}

impl Search {
    /// `None` if it has stored nothing yet.
    pub fn read(folder: &ExperimentFolder) -> Result<Option<Self>, ReadError> {
        // Asked first, or a search that ends meanwhile would read as stopped.
        let is_live = ExperimentJournal::is_live(folder.path());
        let stored_at = folder.stored_at().and_then(|time| time.try_into().ok());
        let path = near(folder.path()).to_owned();
        Ok(folder.load()?.map(|found| Self { found, folder: path, is_live, stored_at }))
    }

    /// What a list shows of it.
    pub fn summary(&self) -> Value {
        let found = &self.found;
        let (kind, word) = match found.why_inconclusive() {
            _ if self.is_live => ("open", "running".into()),
            _ if !found.finished => ("stopped", "stopped".into()),
            _ if !found.findings.is_empty() => ("fail", headline(found)),
            Some(_) => ("error", headline(found)),
            None => ("pass", headline(found)),
        };
        json!({
            "suite": found.suite,
            "file": found.file.as_deref().map(|file| near(file).to_string_lossy()),
            "kind": kind,
            "word": word,
            "is_live": self.is_live,
            "stored_at": self.stored_at,
            "trials": found.trials,
            "max_trials": found.max_trials,
            "confirmed": found.findings.len(),
            "rules": found.coverage.len(),
            "reached": found.rules_reached(),
            "cost": (found.spend.calls > 0).then(|| cost(&found.spend)),
        })
    }

    pub fn view(&self) -> Value {
        let found = &self.found;
        let finding = |(finding, is_confirmed): (&Finding, bool)| {
            let name = shell_word(&finding.id);
            let name = if finding.id.starts_with('-') { format!("-- {name}") } else { name };
            json!({
                "id": finding.id,
                "rule": finding.rule,
                "trial": finding.trial,
                "message": finding.message,
                "history": history_of(finding),
                "duplicates": finding.duplicates,
                "faults": Vec::from_iter(finding.faults.iter().map(fault_of)),
                "turns": plain_turns(&finding.conversation),
                "promote": is_confirmed.then(|| self.promote_command(&name)),
            })
        };
        let refusal = |Refusal { rule, goal, conversation }: &Refusal| json!({"rule": rule, "goal": goal, "turns": plain_turns(conversation)});
        let rule = |rule: &RuleCoverage| {
            let mut shown = json!(rule);
            shown["state"] = state_of(found, rule).0.into();
            shown
        };
        json!({
            "search": self.summary(),
            "seed": found.seed,
            "messages": found.messages,
            "exit": found.exit() as u8,
            "why_inconclusive": found.why_inconclusive(),
            "stopped": found.stopped,
            "resume": self.resume_command(),
            // The page says in its own way what the first sentence does.
            "notes": conclusion(found)[1..],
            "findings": Vec::from_iter(breaks(found).map(finding)),
            "promote_all": self.promote_command("--all"),
            "refusals": Vec::from_iter(found.refusals.iter().map(refusal)),
            "coverage": Vec::from_iter(found.coverage.iter().map(rule)),
        })
    }

    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut values = self.view();
        values["nonce"] = nonce().into();
        out.write_all(Pages::load().render("search.html", values)?.as_bytes())
    }

    /// With the folder, since `promote explore` means the last search of any suite.
    fn promote_command(&self, which: &str) -> String {
        format!("runlines promote {} {which}", shell_word(&self.folder.to_string_lossy()))
    }

    fn resume_command(&self) -> Option<String> {
        let Exploration { file, seed, flags, .. } = &self.found;
        let flags = flags.as_ref()?.iter().map(Path::new);
        let words = file.as_deref().into_iter().chain(flags);
        let words = Vec::from_iter(words.map(|word| shell_word(&near(word).to_string_lossy())));
        Some(format!("runlines explore {} --seed={seed}", words.join(" ")))
    }
}
