//! A run that is gated on a baseline, and the trials that it gets in stages.

use std::path::PathBuf;

use runlines_core::stats::gate::{self, Verdict};
use runlines_core::suite::Suite;
use serde::{Deserialize, Serialize};

use super::baseline::is_fake;
use super::{Baseline, Origin, Plan, StoredRun, Totals};
use crate::journal::JournalError;

/// Kept in the journal, so that the verdict needs no other file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Against {
    pub baseline: Baseline,
    /// The most trials of a case, if they are spent in stages.
    pub adaptive: Option<u32>,
    /// The trials that each case would have without a baseline. Version 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
}

impl StoredRun {
    /// How many of each case's first trials a rate may count.
    pub fn rated_repeats(&self) -> u32 {
        let rated = |own: &Against| own.adaptive.map(gate::unbiased_trials).or(own.count);
        self.header.against.as_ref().and_then(rated).unwrap_or(u32::MAX)
    }

    /// The plan with the next stage added. Every trial of the present one must have finished.
    pub(super) fn next_stage(&self) -> Result<Option<Plan>, JournalError> {
        if !self.suite.variants.is_empty() {
            return Ok(self.next_stage_of_variants(&Totals::of(self)?));
        }
        if self.header.against.is_none() {
            return Ok(None);
        }
        let further = self.verdict(&Totals::of(self)?).compared.map(|compared| compared.further);
        let further = further.filter(|further| further.iter().any(|trials| *trials > 0));
        let add = |(place, further): (usize, u32)| self.plan.repeats_of(place) + further;
        Ok(further.map(|further| Plan::ByCase(further.into_iter().enumerate().map(add).collect())))
    }

    /// Whether it ran to its end, and would not let a failure that the gate refused pass as known.
    fn is_sound_baseline(&self) -> Result<bool, JournalError> {
        let totals = Totals::of(self)?;
        let was_refused = self.verdict(&totals).compared.is_some_and(|compared| {
            matches!(compared.verdict, Some(Verdict::Worse | Verdict::Undecided))
                || compared.has_stages_left
                || !compared.new_failures.is_empty()
        });
        let is_whole =
            totals.swaps.missed.is_empty() && totals.trials(|case| case.without_verdict()) == 0;
        Ok(!was_refused && !self.is_live && is_whole)
    }
}

/// What `latest` means as a baseline for `suite`, among `runs`, which come newest first. A run of
/// some cases counts only if there is no whole run, and it has all the cases of `suite`.
pub fn latest_baseline(
    runs: impl IntoIterator<Item = PathBuf>,
    suite: &Suite,
) -> Result<Option<StoredRun>, JournalError> {
    let mut selection = None;
    for dir in runs {
        let Ok((header, stored)) = StoredRun::peek(&dir) else { continue };
        // A folder of runs may have come from another checkout.
        let has_moved = stored.file.as_ref().is_some_and(|file| !file.exists());
        let is_same_file = stored.file == suite.file || has_moved || suite.file.is_none();
        let is_like =
            stored.name == suite.name && is_same_file && is_fake(&stored) == is_fake(suite);
        let is_like = is_like && stored.variants.is_empty();
        if !is_like || header.origin != Origin::Live || (stored.is_selection && selection.is_some())
        {
            continue;
        }
        let Ok(run) = StoredRun::open(&dir) else { continue };
        if run.plan.shard().is_some() || !run.is_sound_baseline()? {
            continue;
        }
        if !stored.is_selection {
            return Ok(Some(run));
        }
        let ids: std::collections::HashSet<_> = run.suite.cases.iter().map(|c| &c.id).collect();
        if suite.cases.iter().all(|case| ids.contains(&case.id)) {
            selection = Some(run);
        }
    }
    Ok(selection)
}
