//! Collects the cases of any format, and gives each an id of its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use runlines_core::suite::{Case, CaseId, Place, Rating};
use runlines_core::text::counted;

use crate::error::{Mark, Result};
use crate::load::Loader;
use crate::yaml::Node;

/// The queries that `init` writes for the user to replace. They are skipped.
pub const PLACEHOLDER_QUERIES: [&str; 2] =
    ["TODO: a question that your users ask", "TODO: a request to decline"];

const MAX_CASES: usize = 100_000;
const SLUG_LENGTH: usize = 48;

#[derive(Default)]
pub(crate) struct Cases {
    cases: Vec<Case>,
    marks: Vec<Mark>,
    todo: Vec<(String, Mark)>,
}

impl Cases {
    /// A case with an empty id gets one from its query.
    pub(crate) fn add(&mut self, case: Case, at: Mark) -> Result<()> {
        if self.cases.len() == MAX_CASES {
            return Err(at.problem(format!("the suite is over the limit of {MAX_CASES} cases")));
        }
        self.cases.push(case);
        self.marks.push(at);
        Ok(())
    }

    pub(super) fn skip_todo(&mut self, query: String, at: Mark) {
        self.todo.push((query, at));
    }

    pub(crate) fn skipped(&self) -> Vec<String> {
        self.todo.iter().map(|(query, _)| query.clone()).collect()
    }

    pub(crate) fn finish(
        mut self,
        loader: &mut Loader<'_>,
        root: &Node,
    ) -> Result<(Vec<Arc<Case>>, Vec<Mark>)> {
        match (self.todo.first().map(|(_, at)| at), self.cases.is_empty()) {
            (Some(at), true) => {
                return Err(at
                    .problem("every query is still a TODO")
                    .hint("write what a user would ask"));
            }
            (None, true) if !loader.options.defaults_as_case => {
                return Err(root
                    .at
                    .problem("the suite has no cases")
                    .hint("add `personas` or `queries`"));
            }
            (Some(at), false) => loader.warn(
                at.problem(format!("skipping {} marked TODO", counted(self.todo.len(), "case"))),
            ),
            (None, _) => {}
        }
        self.name_cases()?;
        let unchecked: Vec<_> =
            self.cases.iter().zip(&self.marks).filter(|(case, _)| checks_nothing(case)).collect();
        if let Some((case, at)) = unchecked.first() {
            let others = if unchecked.len() > 1 {
                format!(", like {}", counted(unchecked.len() - 1, "other case"))
            } else {
                String::new()
            };
            loader.warn(
                at.problem(format!("`{}` checks nothing{others}, so it cannot pass", case.id)),
            );
        }
        for (case, at) in self.cases.iter_mut().zip(&self.marks) {
            let path = &loader.sources[at.source as usize].path;
            let file =
                (at.source != 0).then(|| path.strip_prefix(&loader.dir).unwrap_or(path).to_owned());
            case.place = Some(Place { file, line: at.line });
        }
        Ok((self.cases.into_iter().map(Arc::new).collect(), self.marks))
    }

    fn name_cases(&mut self) -> Result<()> {
        let mut given: HashMap<&str, Mark> = HashMap::new();
        let mut by_slug: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, (case, at)) in self.cases.iter().zip(&self.marks).enumerate() {
            if case.id.0.is_empty() {
                by_slug.entry(slug(&case.query())).or_default().push(index);
            } else if let Some(first) = given.insert(&case.id.0, *at) {
                return Err(at.problem(format!(
                    "the id `{}` is already used on line {}",
                    case.id, first.line
                )));
            }
        }
        let mut taken: HashSet<String> = given.into_keys().map(str::to_owned).collect();
        let mut groups: Vec<_> = by_slug.into_iter().collect();
        // From the last slug back, so that the query "a 2" is named before a second "a" is.
        groups.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        for (slug, mut group) in groups {
            if group.len() > 1 {
                // By content, so that an id stays with its case when cases are moved.
                group.sort_by_cached_key(|index| serde_json::to_string(&self.cases[*index]).ok());
            }
            let mut names =
                (1..).map(|n| if n == 1 { slug.clone() } else { format!("{slug}-{n}") });
            for index in group {
                self.cases[index].id =
                    CaseId(names.find(|name| taken.insert(name.clone())).unwrap_or_default());
            }
        }
        Ok(())
    }
}

/// Whether it has no check, criterion or command that could fail it.
pub fn checks_nothing(case: &Case) -> bool {
    case.checks.is_empty()
        && case.per_turn.is_empty()
        && case.criteria.is_empty()
        && case.satisfaction != Rating::Required
        && case.custom_checks().next().is_none()
        && case.rules.is_empty()
}

/// The first words. If any are left out, a hash of the whole text stands for them.
pub fn slug(text: &str) -> String {
    let lowered = text.to_lowercase().replace(['\'', '’'], "");
    let words: Vec<_> =
        lowered.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let whole = words.join("-");
    let start = match whole.char_indices().nth(SLUG_LENGTH) {
        None if !whole.is_empty() => return whole,
        None => "query",
        Some((end, _)) => whole[..end].rsplit_once('-').map_or(&whole[..end], |(start, _)| start),
    };
    // FNV-1a, since the standard library's hash may change between releases.
    let hash = text
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, b| (hash ^ u32::from(b)).wrapping_mul(0x0100_0193));
    format!("{start}-{:06x}", hash >> 8)
}
