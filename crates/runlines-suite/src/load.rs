//! From a file to a suite, whichever format it is in.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use runlines_core::checks::ToolNames;
use runlines_core::env::Env;
use runlines_core::suite::{Case, CaseId, Suite};
use serde::de::DeserializeOwned;

use crate::error::{LoadError, Mark, Problem, Result, Source};
use crate::files::{check_size, resolve, resolve_here};
use crate::native::{self, Cases};
use crate::yaml::{self, Node};
use crate::{compat, environment, read_text, schema};

pub const DEFAULTS_CASE: &str = "(defaults)";
const MAX_EMBEDDED_BYTES: usize = 512 << 20;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub suite: Suite,
    /// One line each, with its file and line, safe to print.
    pub warnings: Vec<String>,
}

/// The flags that change what is valid.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// The target is `Target::Mock` and every model is fake.
    pub mock: bool,
    pub target_model: Option<String>,
    /// A `conversation_runner` that stands in for the file's target.
    pub target_function: Option<String>,
    pub grader_model: Option<String>,
    /// The names of the variants to keep in the suite, or `all`.
    pub variants: Vec<String>,
    /// `defaults` also make a case, with the id [`DEFAULTS_CASE`], so the file needs no other.
    pub defaults_as_case: bool,
    /// A `tasks:` suite is decided by its checks alone.
    pub no_judge: bool,
}

pub fn load(path: &Path) -> Result<Loaded, LoadError> {
    load_with(path, &LoadOptions::default())
}

pub fn load_with(path: &Path, options: &LoadOptions) -> Result<Loaded, LoadError> {
    load_placed(read_text(path)?, path, options).map(|(loaded, _)| loaded)
}

/// Loads `text` as if it were saved at `path`.
pub fn load_text(text: &str, path: &Path) -> Result<Loaded, LoadError> {
    load_text_with(text, path, &LoadOptions::default())
}

pub fn load_text_with(text: &str, path: &Path, options: &LoadOptions) -> Result<Loaded, LoadError> {
    check_size(text.len() as u64, path)?;
    let text = text.trim_start_matches('\u{feff}').to_owned();
    load_placed(text, path, options).map(|(loaded, _)| loaded)
}

/// Reads any other YAML or JSON file of a user's.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    let sources = [Source { path: path.to_owned(), text: read_text(path)? }];
    yaml::parse(&sources[0].text).and_then(|root| root.read()).map_err(|p| p.render(&sources))
}

/// Also gives where each case is written.
pub(crate) fn load_placed(
    text: String,
    path: &Path,
    options: &LoadOptions,
) -> Result<(Loaded, Vec<Mark>), LoadError> {
    let file = resolve_here(path);
    let root = yaml::parse(&text);
    let mut loader = Loader {
        options,
        dir: file.parent().unwrap_or(&file).to_owned(),
        file,
        sources: vec![Source { path: path.to_owned(), text }],
        warnings: Vec::new(),
        texts: HashMap::new(),
        embedded_bytes: Cell::new(0),
        cases: Cases::default(),
        rules: Vec::new(),
    };
    match root.and_then(|root| loader.suite(&root)) {
        Ok((suite, marks)) => {
            let warnings = loader.warnings.iter().map(|w| w.as_warning(&loader.sources)).collect();
            Ok((Loaded { suite, warnings }, marks))
        }
        Err(problem) => Err(schema::with_rightful_place(problem).render(&loader.sources)),
    }
}

/// Other tools are known only once they are started, and are checked then.
fn check_mock_tool_names(suite: &Suite, marks: &[Mark]) -> Result<()> {
    match suite.target.agent() {
        Some(agent) if agent.tools.is_empty() && agent.mcp_servers.is_empty() => {
            let tools = ToolNames::offered(agent.mock_tools.iter().map(|tool| &*tool.spec.name));
            suite.misnamed_tool(&tools).map_or(Ok(()), |(case, why)| Err(marks[case].problem(why)))
        }
        _ => Ok(()),
    }
}

/// What the readers of all formats share.
pub(crate) struct Loader<'a> {
    pub options: &'a LoadOptions,
    pub file: PathBuf,
    pub dir: PathBuf,
    pub sources: Vec<Source>,
    pub cases: Cases,
    pub rules: Vec<native::WrittenRule>,
    warnings: Vec<Problem>,
    texts: HashMap<PathBuf, String>,
    embedded_bytes: Cell<usize>,
}

impl Loader<'_> {
    fn suite(&mut self, root: &Node) -> Result<(Suite, Vec<Mark>)> {
        if root.is_null() {
            return Err(root
                .at
                .problem("the file is empty")
                .hint("`runlines init` writes a suite"));
        }
        let mut suite = match (root.has("tests"), root.has("tasks")) {
            (true, _) => compat::legacy_suite(self, root)?,
            (_, true) => compat::task_suite(self, root)?,
            _ => native::suite(self, root)?,
        };
        suite.variants = native::select_variants(suite.variants, &self.options.variants)?;
        suite.skipped = self.cases.skipped();
        let (cases, marks) = std::mem::take(&mut self.cases).finish(self, root)?;
        suite.cases = cases;
        suite.target_for_checks = native::target_for_checks(&suite);
        native::assign_roles(self, root, &mut suite, &marks)?;
        check_mock_tool_names(&suite, &marks)?;
        if root.get("run").and_then(|run| run.get("parallelism")).is_none() {
            suite.run.parallelism = native::default_parallelism(&suite);
        }
        Ok((suite, marks))
    }

    /// A suite with every default.
    pub(crate) fn blank_suite(&self) -> Suite {
        let mut suite = Suite {
            name: self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            file: Some(self.file.clone()),
            dir: self.dir.clone(),
            baseline_dir: self.path("golden"),
            improve_dir: self.path("improvements"),
            ..Suite::default()
        };
        suite.run.output_dir = self.path("runs");
        suite
    }

    /// A case whose script is one line. With no id, it gets one from its query.
    pub(crate) fn query_case(id: Option<String>, query: String) -> Case {
        let script = vec![runlines_core::Message::user(query)];
        Case { id: CaseId(id.unwrap_or_default()), script, max_replies: 1, ..Case::default() }
    }

    pub(crate) fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        resolve(&self.dir, written)
    }

    /// The text of a file that the suite names at `at`, read once.
    pub(crate) fn text_of(&mut self, path: PathBuf, at: Mark) -> Result<&str> {
        if !self.texts.contains_key(&path) {
            let text = read_text(&path).map_err(|error| at.problem(error.to_string()))?;
            self.texts.insert(path.clone(), text.replace("\r\n", "\n"));
        }
        Ok(&self.texts[&path])
    }

    /// Counts a file that a case keeps a copy of.
    pub(crate) fn embed(&self, bytes: usize, at: Mark) -> Result<()> {
        self.embedded_bytes.set(self.embedded_bytes.get() + bytes);
        if self.embedded_bytes.get() <= MAX_EMBEDDED_BYTES {
            return Ok(());
        }
        let limit = MAX_EMBEDDED_BYTES >> 20;
        Err(at.problem(format!("counted once for each case, attachments and context files are over the limit of {limit} MiB")))
    }

    pub(crate) fn environment(&self) -> Result<Env> {
        environment(&self.dir).map_err(serde::de::Error::custom)
    }

    /// A warning that many cases share is given once, at its first line.
    pub(crate) fn warn(&mut self, warning: Problem) {
        if !self.warnings.iter().any(|given| given.message == warning.message) {
            self.warnings.push(warning);
        }
    }

    pub(crate) fn warn_unused(&mut self, node: &Node, key: &str) {
        if node.has(key) {
            self.warn(node.at_key(key).problem(format!("`{key}` has no effect")));
        }
    }
}
