use std::collections::{BTreeSet, HashSet};

use runlines_core::suite::{Case, CaseId, Suite};
use runlines_core::text::fits;
use runlines_report::words::some_of;

use crate::Failure;

/// Which of a suite's cases to play. The default is all.
#[derive(Default)]
pub struct Selection {
    /// Only the cases with any of these tags
    pub tags: Vec<String>,
    /// Only this case, persona or scenario; `*` stands for any text
    pub cases: Vec<String>,
    /// Only the cases with exactly these ids
    pub ids: Option<HashSet<CaseId>>,
}

impl Selection {
    pub(crate) fn apply(&self, suite: &mut Suite) -> Result<(), Failure> {
        suite.select(|case| self.ids.as_ref().is_none_or(|ids| ids.contains(&case.id)));
        if let Some(unknown) =
            self.cases.iter().find(|name| !suite.cases.iter().any(|case| is_named(case, name)))
        {
            let ids: Vec<_> = suite.cases.iter().map(|case| &case.id).collect();
            return Err(Failure::new(format!(
                "no case is named {unknown}\nThe suite has {}.",
                some_of(&ids, ids.len())
            )));
        }
        let tags: BTreeSet<_> = suite.cases.iter().flat_map(|case| &case.tags).collect();
        if let Some(unknown) = self.tags.iter().find(|tag| !tags.contains(tag)) {
            let known = match Vec::from_iter(tags) {
                tags if tags.is_empty() => "No case has a tag.".into(),
                tags => format!("The suite's tags are {}.", some_of(&tags, tags.len())),
            };
            return Err(Failure::new(format!("no case has the tag `{unknown}`\n{known}")));
        }
        suite.select(|case| {
            (self.tags.is_empty() || case.tags.iter().any(|tag| self.tags.contains(tag)))
                && (self.cases.is_empty() || self.cases.iter().any(|name| is_named(case, name)))
        });
        if let Some(name) =
            self.cases.iter().find(|name| !suite.cases.iter().any(|case| is_named(case, name)))
        {
            let tags = self.tags.join(", ");
            return Err(Failure::new(format!("no case named {name} has one of the tags {tags}")));
        }
        Ok(())
    }
}

fn is_named(case: &Case, name: &str) -> bool {
    let parts = case.brief.iter().flat_map(|brief| [&brief.persona.id, &brief.scenario_id]);
    [&case.id.0].into_iter().chain(parts).any(|id| fits(name, id))
        || (case.is_query() && case.query() == name)
}
