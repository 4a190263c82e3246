use std::cmp::Reverse;
use std::collections::HashSet;

use runlines_core::text::excerpt;

use super::rows::{Flaw, Lines, Row, Table, column_name};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header may be.
const MAX_TITLE_ROWS: usize = 20;

struct Record<'a> {
    line: u32,
    cells: Vec<String>,
    written: &'a str,
}

pub(super) fn read(text: &str, expected: &[&str]) -> Result<Table, Flaw> {
    let (separator, header) = find_header(text, expected)?;
    let columns: Vec<_> = header.cells.iter().map(|cell| column_name(cell)).collect();
    let mut seen = HashSet::new();
    if let Some(twice) = columns.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err((header.line, format!("two columns are named `{twice}`")));
    }
    let body = records(text, separator)
        .filter(|record| record.line > header.line && record.cells != header.cells);
    let rows = body.map(|record| row(record, &columns, separator)).collect::<Result<_, _>>()?;
    let columns = columns.into_iter().filter(|name| !name.is_empty()).collect();
    Ok(Table { columns, header_line: header.line, rows })
}

/// The row, under any separator, with the most expected names, and then the most cells.
fn find_header<'a>(text: &'a str, expected: &[&str]) -> Result<(u8, Record<'a>), Flaw> {
    let stated =
        text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let separators = stated.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let candidates = separators.into_iter().flat_map(|separator| {
        records(text, separator).take(MAX_TITLE_ROWS).map(move |record| (separator, record))
    });
    let known = |record: &Record<'_>| {
        let names: HashSet<_> = record.cells.iter().map(|cell| column_name(cell)).collect();
        expected.iter().filter(|name| names.contains(**name)).count()
    };
    let filled = |record: &Record<'_>| record.cells.iter().filter(|cell| !cell.is_empty()).count();
    let best = candidates
        .min_by_key(|(_, record)| (Reverse(known(record)), Reverse(filled(record)), record.line));
    best.filter(|(_, record)| known(record) > 0).ok_or_else(|| {
        let (first, names) = (
            excerpt(text.lines().next().unwrap_or_default(), 80),
            &expected[..expected.len().min(5)],
        );
        (
            1,
            format!(
                "found no header row with a column such as {}; the file starts with \"{first}\"",
                names.join(", ")
            ),
        )
    })
}

/// The rows that are not empty.
fn records(text: &str, separator: u8) -> impl Iterator<Item = Record<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let (mut lines, mut record) = (Lines::of(text), csv::StringRecord::new());
    let all = std::iter::from_fn(move || {
        let start = reader.position().byte() as usize;
        // Flexible rows of valid text in memory cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|more| *more)?;
        let end = reader.position().byte() as usize;
        let written = text.get(start..end)?.trim_start_matches('\n');
        let cells = record.iter().map(|cell| cell.trim().to_owned()).collect();
        Some(Record { line: lines.at(end - written.len()), cells, written })
    });
    all.filter(|record| record.cells.iter().any(|cell| !cell.is_empty()))
}

fn row(record: Record<'_>, columns: &[String], separator: u8) -> Result<Row, Flaw> {
    let (line, separator) = (record.line, char::from(separator));
    if record.written.trim_end().contains('\n') && record.written.matches('"').count() % 2 == 1 {
        return Err((line, "a quote in this row is never closed".into()));
    }
    let is_split_quote =
        |piece: &str| piece.starts_with(' ') && piece.trim_start().starts_with('"');
    if !record.written.contains("\"\"") && record.written.split(separator).any(is_split_quote) {
        return Err((
            line,
            format!("a space stands between {separator:?} and an opening quote; remove it"),
        ));
    }
    if record.cells.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
        let message = format!(
            "this row has more cells than the header; put quotes around a cell that contains {separator:?}"
        );
        return Err((line, message));
    }
    let cells =
        columns.iter().zip(record.cells.into_iter().chain(std::iter::repeat(String::new())));
    let cells =
        cells.filter(|(name, _)| !name.is_empty()).map(|(name, cell)| (name.clone(), cell.into()));
    Ok(Row { line, cells: cells.collect() })
}
