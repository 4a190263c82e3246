//! The cells of a table in a text, such as a tool's result in CSV or Markdown.

use std::ops::Range;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const LONGEST_NAME: usize = 40;

/// Each cell in a column whose name `is_wanted`, with that name.
pub(super) fn cells_under(
    text: &str,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<(&str, Range<usize>)> {
    let mut found = Vec::new();
    for separator in SEPARATORS.into_iter().filter(|s| text.contains(*s) && text.contains('\n')) {
        let mut columns: Vec<Option<&str>> = Vec::new();
        for line in text.lines() {
            let cells = cells_of(line, separator);
            if cells.len() == columns.len() && columns.iter().any(Option::is_some) {
                let named = columns.iter().zip(cells).filter_map(|(name, cell)| {
                    let start = cell.as_ptr().addr() - text.as_ptr().addr();
                    Some(((*name)?, start..start + cell.len()))
                });
                found.extend(named);
            } else if cells.len() > 1 && cells.iter().all(|cell| cell.len() <= LONGEST_NAME) {
                let names =
                    Vec::from_iter(cells.into_iter().map(|name| is_wanted(name).then_some(name)));
                if names.iter().any(Option::is_some) {
                    columns = names;
                }
            } else if line.trim().is_empty() {
                columns.clear();
            }
        }
    }
    found
}

fn cells_of(line: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let cells = line.split(|c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    });
    cells.map(|cell| cell.trim().trim_matches('"')).collect()
}
