//! Queries from the rows of a table.

use runlines_core::checks::{Checks, Correctness, CostRules, PathRules};
use serde_json::Value;

use super::check_blocks::RUBRIC_KEYS;
use super::{queries, vars};
use crate::error::{Mark, Problem, Result, Source};
use crate::load::Loader;
use crate::table::{self, Row, column_name};
use crate::yaml::{Node, keys_of};

const CASE_COLUMNS: [&str; 5] = ["query", "id", "description", "tags", "difficulty"];
const LIST_COLUMNS: [&str; 9] = [
    "tags",
    "expected_in_answer",
    "any_expected_in_answer",
    "not_in_answer",
    "expected_tools",
    "forbidden_tools",
    "expected_tool_sequence",
    "expected_handoffs_available",
    "handoff_targets",
];
const JSON_COLUMNS: [&str; 4] = ["json_schema", "answer_rules", "tool_args", "tool_call_counts"];

/// Each check key that may be a column, with its block. `order` and `hard` are likelier to be data.
fn check_columns() -> Vec<(&'static str, &'static str)> {
    let blocks = [
        ("correctness", keys_of::<Correctness>()),
        ("path", keys_of::<PathRules>()),
        ("cost", keys_of::<CostRules>()),
    ];
    let columns =
        blocks.into_iter().flat_map(|(block, keys)| keys.iter().map(move |key| (*key, block)));
    columns.filter(|(key, _)| !["order", "hard"].contains(key)).collect()
}

/// Every row inherits from `shared`.
pub(super) fn read(loader: &mut Loader<'_>, file: &Node, shared: &Node) -> Result<()> {
    let (path, checks) = (loader.path(file.read::<String>()?), check_columns());
    let used: Vec<_> = vars::names_in(shared).iter().map(|name| column_name(name)).collect();
    let known: Vec<_> =
        CASE_COLUMNS.into_iter().chain(checks.iter().map(|(key, _)| *key)).collect();
    let expected: Vec<_> = known.iter().copied().chain(used.iter().map(String::as_str)).collect();
    let table =
        table::read(&path, &expected).map_err(|error| file.at.problem(error.to_string()))?;
    let header =
        Mark { source: loader.sources.len() as u32, line: table.header_line, ..Mark::default() };
    loader.sources.push(Source { path, text: String::new() });
    for column in table.columns.iter().filter(|column| !expected.contains(&column.as_str())) {
        if let Some(near) = known.iter().find(|name| is_near_miss(column, name)) {
            let hint =
                format!("rename it to `{near}`, or use it as {{{{ {column} }}}} in the suite");
            return Err(header
                .problem(format!("the column `{column}` is not known; did you mean `{near}`?"))
                .hint(hint));
        }
    }
    if table.rows.is_empty() {
        return Err(header.problem("the table has no rows"));
    }
    if !shared.has("query") && !table.columns.iter().any(|column| column == "query") {
        let problem = header
            .problem(format!("there is no `query` column, only: {}", table.columns.join(", ")));
        return Err(problem
            .hint("add one, or give the entry a template such as `query: \"{{ question }}\"`"));
    }
    table.rows.iter().try_for_each(|row| {
        let at = Mark { line: row.line, ..header };
        let own = row_node(row, at, &checks, &used)?;
        let in_row = |problem: Problem| match problem.at.is_some_and(|at| at.source == 0) {
            true => Problem {
                message: format!("{} (for line {} of the table)", problem.message, row.line),
                ..problem
            },
            false => problem,
        };
        queries::read(loader, own.over(shared)).map_err(in_row)
    })
}

fn is_near_miss(column: &str, known: &str) -> bool {
    let typos = match known.len() {
        ..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    column.len().abs_diff(known.len()) <= typos
        && strsim::damerau_levenshtein(column, known) <= typos
}

/// A column that the suite uses as `{{ name }}` is a variable, whatever its name.
fn row_node(row: &Row, at: Mark, checks: &[(&str, &str)], used: &[String]) -> Result<Node> {
    let (mut node, mut vars) = (Node::map([], at), Vec::new());
    for (column, value) in &row.cells {
        let (column, is_blank) = (column.as_str(), value.is_null() || value == "");
        let block = checks.iter().find(|(key, _)| *key == column).map(|(_, block)| *block);
        let is_section = (value.is_object() || value.is_array())
            && (column == "vars" || keys_of::<Checks>().contains(&column));
        let is_used = used.iter().any(|name| name == column);
        let entry = match block {
            _ if is_used || !(block.is_some() || is_section || CASE_COLUMNS.contains(&column)) => {
                vars.push((column, Node::from_json(value, at)));
                continue;
            }
            _ if is_blank => continue,
            Some(block) => (block, Node::map([(column, cell(column, value, at)?)], at)),
            None => (column, cell(column, value, at)?),
        };
        node = node.over(&Node::map([entry], at));
    }
    Ok(node.over(&Node::map([("vars", Node::map(vars, at))], at)))
}

fn cell(column: &str, value: &Value, at: Mark) -> Result<Node> {
    let Some(text) = value.as_str() else { return Ok(Node::from_json(value, at)) };
    let is_list = LIST_COLUMNS.contains(&column);
    let json = || text.parse::<Value>();
    if JSON_COLUMNS.contains(&column) {
        let parsed =
            json().map_err(|error| at.problem(format!("`{column}` is not JSON: {error}")))?;
        return Ok(Node::from_json(&parsed, at));
    }
    if (is_list || RUBRIC_KEYS.contains(&column))
        && let Ok(list @ Value::Array(_)) = json()
    {
        return Ok(Node::from_json(&list, at));
    }
    if !is_list {
        return Ok(Node::string(text, at));
    }
    // A term may hold a comma; the name of a tag or a tool does not.
    let separators: &[char] =
        if column.ends_with("_in_answer") { &['|', '\n'] } else { &['|', '\n', ',', ';'] };
    let items = text.split(separators).map(str::trim).filter(|item| !item.is_empty());
    Ok(Node::list(items.map(|item| Node::string(item, at)).collect(), at))
}
