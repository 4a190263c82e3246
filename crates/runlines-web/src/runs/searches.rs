//! The last search of `explore` on each suite.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use runlines_analysis::ExperimentFolder;
use runlines_analysis::exploration::Exploration;
use runlines_report::html::Search;
use serde_json::{Value, json};

use super::library::{Library, Reply, page};
use super::problem::Problem;

/// For the list of runs, newest first. An empty `suite` stands for all.
pub(super) fn listed(library: &Library, suite: &str) -> Vec<Value> {
    let mut all = named(library);
    all.sort_by_cached_key(|(_, folder)| std::cmp::Reverse(folder.stored_at()));
    let entry = |(name, folder)| match Search::read(&folder).transpose()? {
        Ok(search) if !suite.is_empty() && search.found.suite != suite => None,
        Ok(search) => Some(json!({"name": name, "search": search.summary()})),
        Err(error) => Some(json!({"name": name, "problem": error.to_string()})),
    };
    all.into_iter().filter_map(entry).collect()
}

pub(super) async fn search(State(library): State<Arc<Library>>, Path(name): Path<String>) -> Reply {
    library.answer(move |library| show(library, &name)).await
}

fn show(library: &Library, name: &str) -> Reply {
    let folder = named(library).into_iter().find(|(known, _)| known == name);
    let search = folder.map(|(_, folder)| Search::read(&folder)).transpose()?.flatten();
    let search = search.ok_or_else(|| Problem::missing(format!("There is no search {name}.")))?;
    page("app/search.html", search.view())
}

/// By its folder's name, with a number if an earlier folder of runs has that name too.
fn named(library: &Library) -> Vec<(String, ExperimentFolder)> {
    let (mut all, mut counts) = (Vec::new(), HashMap::new());
    for root in library.folders.now().iter().flat_map(|dir| dir.canonicalize()) {
        // A link that leads out of a folder is no search of it.
        let stays = |folder: &ExperimentFolder| {
            folder.result_file().canonicalize().is_ok_and(|file| file.starts_with(&root))
        };
        for folder in Exploration::folders_in(&root).into_iter().filter(stays) {
            let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            all.push((if count == 1 { name } else { format!("{name}.{count}") }, folder));
        }
    }
    all
}
