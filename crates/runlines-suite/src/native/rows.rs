//! Queries from the rows of a table.

use runlines_core::checks::{CheckInfo, Checks, Column};
use serde_json::Value;

use super::{queries, vars};
use crate::error::{Mark, Problem, Result, Source};
use crate::load::Loader;
use crate::table::{self, Row, column_name};
use crate::yaml::{Node, keys_of};

const CASE_COLUMNS: [&str; 5] = ["query", "id", "description", "tags", "difficulty"];

/// Each check key that may be a column, with its block.
fn check_columns() -> Vec<(&'static str, &'static str)> {
    let columns = CheckInfo::of_keys().filter(|(.., info)| info.column != Column::None);
    columns.map(|(layer, key, _)| (key, layer.name())).collect()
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
    let form = if column == "tags" { Column::Names } else { CheckInfo::of(column).column };
    let json = || text.parse::<Value>();
    let separators: &[char] = match form {
        Column::None | Column::Text => return Ok(Node::string(text, at)),
        Column::Json => {
            let parsed =
                json().map_err(|error| at.problem(format!("`{column}` is not JSON: {error}")))?;
            return Ok(Node::from_json(&parsed, at));
        }
        _ if let Ok(list @ Value::Array(_)) = json() => return Ok(Node::from_json(&list, at)),
        Column::Rubrics => return Ok(Node::string(text, at)),
        Column::Terms => &['|', '\n'],
        Column::Names => &['|', '\n', ',', ';'],
    };
    let items = text.split(separators).map(str::trim).filter(|item| !item.is_empty());
    Ok(Node::list(items.map(|item| Node::string(item, at)).collect(), at))
}
