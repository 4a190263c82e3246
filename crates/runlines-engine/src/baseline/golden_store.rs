//! The golden traces of one agent, in whichever layouts its folder has.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use runlines_core::env::Secrets;
use runlines_core::suite::Case;

use super::{GoldenTrace, GoldenTraceError};
use crate::calls::KeyHasher;

const LONGEST_NAME: usize = 120;
/// The version of a bare trace beside the agents' folders.
const UNVERSIONED: &str = "golden";

pub struct GoldenStore {
    dir: PathBuf,
    agent: String,
    /// Oldest first.
    baselines: Vec<GoldenTrace>,
    by_name: HashMap<String, Vec<usize>>,
}

impl GoldenStore {
    /// Reads `DIR/AGENT/VERSION/*.json`, `DIR/AGENT/*.json` and the agent's share of `DIR/*.json`.
    pub fn open(dir: &Path, agent: &str) -> Result<Self, GoldenTraceError> {
        let mut baselines = Vec::new();
        for file in entries(dir)?.iter().filter(|file| is_json(file)) {
            baselines.extend(GoldenTrace::read_if_trace(file)?.and_then(|b| at_top(b, agent)));
        }
        for entry in entries(&dir.join(file_name(agent)))? {
            let is_version = entry.is_dir();
            let files = if is_version { entries(&entry)? } else { vec![entry.clone()] };
            for file in files.iter().filter(|file| is_json(file)) {
                let mut baseline = GoldenTrace::read(file)?;
                if is_version || baseline.version.is_empty() {
                    baseline.version = stem(&entry);
                }
                baselines.push(baseline);
            }
        }
        baselines.sort_by_key(|baseline| baseline.captured_at);
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (place, baseline) in baselines.iter().enumerate() {
            by_name.entry(baseline.name().trim().to_owned()).or_default().push(place);
        }
        Ok(Self { dir: dir.to_owned(), agent: agent.to_owned(), baselines, by_name })
    }

    /// Oldest first.
    pub fn baselines(&self) -> &[GoldenTrace] {
        &self.baselines
    }

    /// The golden traces of a version, which must exist.
    pub fn version(&self, version: &str) -> Result<Vec<&GoldenTrace>, GoldenTraceError> {
        let found: Vec<_> = self.baselines.iter().filter(|b| b.version == version).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let versions: BTreeSet<_> = self.baselines.iter().map(|b| b.version.as_str()).collect();
        let known = match Vec::from_iter(versions).join(", ") {
            none if none.is_empty() => "`runlines record` makes golden traces.".into(),
            versions => format!("Its versions are {versions}."),
        };
        let (version, agent, dir) = (version.into(), self.agent.clone(), self.dir.clone());
        Err(GoldenTraceError::NoVersion { version, agent, dir, known })
    }

    /// The version that was last recorded to.
    pub fn newest_version(&self) -> Option<&str> {
        let mut versions = self.baselines.iter().map(|baseline| baseline.version.as_str());
        versions.rfind(|version| *version != UNVERSIONED)
    }

    /// The newest golden trace of `case`, of any version unless one is given.
    pub fn find(&self, case: &Case, version: Option<&str>) -> Option<&GoldenTrace> {
        let query = case.query();
        let names = [Some(case.id.0.as_str()), case.is_query().then(|| query.trim())];
        let places = names.into_iter().filter_map(|name| self.by_name.get(name?)).flatten();
        let fits = |baseline: &GoldenTrace| {
            // One recorded for another question says nothing about this one.
            let is_current =
                baseline.case.is_empty() || (baseline.case == case.id.0 && baseline.query == query);
            is_current && version.is_none_or(|version| version == baseline.version)
        };
        let newest = places.filter(|place| fits(&self.baselines[**place])).max()?;
        self.baselines.get(*newest)
    }

    /// Writes `baseline` as part of `version`, to its own `file` if it has one. A file that is in
    /// use and would change only in its times is left alone, and then this gives `false`.
    pub fn keep(
        &self,
        baseline: &mut GoldenTrace,
        version: &str,
        secrets: &Secrets,
    ) -> Result<bool, GoldenTraceError> {
        (baseline.agent, baseline.version) = (self.agent.clone(), version.to_owned());
        let in_use = if baseline.file.as_os_str().is_empty() {
            let folder = self.dir.join(file_name(&self.agent)).join(file_name(version));
            baseline.file = folder.join(file_name(baseline.name()) + ".json");
            let places = self.by_name.get(baseline.name().trim());
            places.and_then(|places| self.baselines.get(*places.last()?)).cloned()
        } else {
            GoldenTrace::read(&baseline.file).ok()
        };
        if in_use.is_some_and(|old| old.file == baseline.file && old.is_like(baseline)) {
            return Ok(false);
        }
        baseline.write(secrets).map(|()| true)
    }
}

/// `name` if every system takes it as a file's name, else a likeness of it with a hash.
pub fn file_name(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.+@ ".contains(c);
    let is_trimmed = name.trim_matches(['.', ' ']) == name;
    if (1..=LONGEST_NAME).contains(&name.len()) && is_trimmed && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let start = &name[..name.floor_char_boundary(LONGEST_NAME - 20)];
    let likeness = start.replace(|c: char| !c.is_alphanumeric(), "-");
    let hash = KeyHasher::of(&name).0 >> 32;
    format!("{likeness}-{hash:08x}").trim_start_matches('-').to_owned()
}

/// AgentCI's `AGENT.VERSION[.*].json` and `NAME.golden.json`. `None` for another agent's.
fn at_top(mut baseline: GoldenTrace, agent: &str) -> Option<GoldenTrace> {
    let stem = stem(&baseline.file);
    if let Some(name) = stem.strip_suffix(".golden").filter(|_| baseline.query.is_empty()) {
        baseline.query = name.to_owned();
    }
    match stem.strip_prefix(agent).and_then(|rest| rest.strip_prefix('.')) {
        // A version may have dots of its own.
        Some(rest) if format!("{rest}.").starts_with(&format!("{}.", baseline.version)) => {}
        Some(rest) => baseline.version = rest.split('.').next()?.to_owned(),
        None if !baseline.agent.is_empty() && baseline.agent != agent => return None,
        None => baseline.version = UNVERSIONED.into(),
    }
    Some(baseline)
}

/// Sorted. A folder that does not exist has none.
fn entries(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let listed = match fs_err::read_dir(dir) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        listed => listed?,
    };
    let mut paths = listed.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| !stem(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json") && path.is_file()
}

fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".json").unwrap_or(&name).to_owned()
}
