//! Cases of one message, and the keys that every case shares.

use std::collections::BTreeMap;

use runlines_core::checks::Checks;
use runlines_core::suite::{Case, CommandLine, Commands, Criterion, Expectation, Rating, bounded};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::case_tools::{self, CaseMockKeys, FaultKeys};
use super::layout::CaseSections;
use super::scenarios::attachments;
use super::target::command_line;
use super::{check_blocks, rows, rules, vars};
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::{Node, keys_of};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct CaseKeys {
    /// A note for reports.
    description: String,
    /// For `--tags`.
    tags: Vec<String>,
    /// Statements that the grader rules on.
    grades: Grades,
    /// A word such as `simple` or `ambiguous`, by which `diagnose` and `optimize` group cases.
    difficulty: Option<String>,
    /// `rated`: the tester rates each answer and the whole talk. `required`: it must be satisfied.
    satisfaction: Rating,
    /// Qualities that the grader scores from 1 to 5, each with what it means.
    dimensions: BTreeMap<String, String>,
    /// A command to run before each trial.
    #[schemars(with = "Option<CommandLine>")]
    setup: Option<Value>,
    /// A command to run after the talk. Exit code 1 fails the trial, and any other but 0 is an error.
    #[schemars(with = "Option<CommandLine>")]
    verify: Option<Value>,
    /// A Python function, as `module:function`, that gets the conversation and returns `True`.
    check: Option<String>,
    /// A command to run last, whatever happened.
    #[schemars(with = "Option<CommandLine>")]
    teardown: Option<Value>,
    /// Tools that fail in this case.
    faults: Vec<FaultKeys>,
    /// Other replies for tools of a `model` target.
    mock_tools: Vec<CaseMockKeys>,
    /// How many seconds each of the target's turns may take.
    #[serde(deserialize_with = "bounded::seconds")]
    timeout: Option<f64>,
    /// The least share of this case's trials that must pass. It decides for prohibitions too.
    #[serde(deserialize_with = "bounded::share")]
    min_pass_rate: Option<f64>,
    /// A trace file to compare with, in place of the baseline.
    golden_trace: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Grades {
    /// Each of these must be true.
    #[serde(deserialize_with = "bounded::terms")]
    pass: Vec<String>,
    /// Each of these must be false.
    #[serde(deserialize_with = "bounded::terms")]
    fail: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct QueryKeys {
    /// The user's message.
    query: Option<String>,
    /// The case's name in reports. Made from the query by default.
    id: Option<String>,
    /// Image or audio files to send with the query.
    attach: Vec<String>,
    /// A CSV, JSONL or JSON file. Each row is a case that inherits this entry's other keys.
    file: Option<String>,
}

/// Refuses any key but those of every case and the `own` ones.
pub(super) fn only_case_keys(node: &Node, own: &[&[&str]]) -> Result<()> {
    node.only(
        &[own, &[keys_of::<Checks>(), keys_of::<CaseKeys>(), keys_of::<CaseSections>()]].concat(),
    )
}

pub(super) fn defaults(loader: &mut Loader<'_>, root: &Node) -> Result<Node> {
    let mut defaults = root.get("defaults").cloned().unwrap_or_else(|| Node::map([], root.at));
    only_case_keys(&defaults, &[])?;
    crate::compat::drop_misplaced_limit(loader, &mut defaults);
    Ok(defaults)
}

pub(super) fn read_all(loader: &mut Loader<'_>, root: &Node, defaults: &Node) -> Result<()> {
    if let Some(file) = root.get("queries").filter(|queries| queries.text().is_some()) {
        return rows::read(loader, file, defaults);
    }
    for entry in root.items_of("queries") {
        let hint = "write each entry as `- query: …` or `- file: …`";
        only_case_keys(entry, &[keys_of::<QueryKeys>()])
            .map_err(|p| if entry.is_map() { p } else { p.hint(hint) })?;
        match entry.get("file") {
            Some(file) => rows::read(loader, file, &entry.over(defaults))?,
            None => read(loader, entry.over(defaults))?,
        }
    }
    Ok(())
}

pub(super) fn read(loader: &mut Loader<'_>, mut node: Node) -> Result<()> {
    let vars = vars::fill(&mut node)?;
    let query = node.required("query")?;
    if super::PLACEHOLDER_QUERIES.contains(&query.trim()) {
        loader.cases.skip_todo(query, node.at);
        return Ok(());
    }
    let id = node.has("id").then(|| node.required("id")).transpose()?;
    let mut case = Loader::query_case(id, query);
    case.script[0].parts.extend(attachments(loader, &node)?);
    let case = with_shared_keys(loader, &node, vars, case)?;
    loader.cases.add(case, node.at)
}

/// Adds `defaults` as a case of its own, if they check anything.
pub(super) fn read_defaults(loader: &mut Loader<'_>, mut node: Node) -> Result<()> {
    let vars = vars::fill(&mut node)?;
    let case = Loader::query_case(Some(crate::DEFAULTS_CASE.into()), String::new());
    let case = with_shared_keys(loader, &node, vars, case)?;
    if super::cases::checks_nothing(&case) { Ok(()) } else { loader.cases.add(case, node.at) }
}

pub(super) fn with_shared_keys(
    loader: &mut Loader<'_>,
    node: &Node,
    vars: BTreeMap<String, Value>,
    case: Case,
) -> Result<Case> {
    let keys: CaseKeys = node.part()?;
    let criteria =
        |texts: Vec<String>, expect| texts.into_iter().map(move |text| Criterion { text, expect });
    Ok(Case {
        description: keys.description,
        tags: keys.tags,
        difficulty: keys.difficulty,
        satisfaction: keys.satisfaction,
        dimensions: keys.dimensions,
        rules: rules::for_case(loader, &vars)?,
        check: rules::python_check(node)?,
        vars,
        checks: check_blocks::read(loader, node)?,
        criteria: criteria(keys.grades.pass, Expectation::MustBeTrue)
            .chain(criteria(keys.grades.fail, Expectation::MustBeFalse))
            .collect(),
        commands: Commands {
            setup: command_line(node, "setup")?,
            verify: command_line(node, "verify")?,
            teardown: command_line(node, "teardown")?,
        },
        timeout_seconds: keys.timeout,
        faults: case_tools::faults(keys.faults, node)?,
        mock_tools: case_tools::mock_tools(keys.mock_tools, node)?,
        min_pass_rate: keys.min_pass_rate,
        golden_trace: keys.golden_trace.map(|file| loader.path(file)),
        ..case
    })
}
