use std::path::Path;

use serde_json::{Map, Value};

use super::{delimited, json};
use crate::{LoadError, read_text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// In lower case, with `_` between words.
    pub columns: Vec<String>,
    pub header_line: u32,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Where it starts in the file, from 1.
    pub line: u32,
    /// By column. A CSV file's cells are all text, trimmed.
    pub cells: Map<String, Value>,
}

impl Row {
    /// A cell as text, unless it is empty.
    pub fn text(&self, column: &str) -> Option<String> {
        let value = self.cells.get(column).filter(|value| !value.is_null() && *value != "")?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

/// A line, and what is wrong with it.
pub(super) type Flaw = (u32, String);

/// `expected` names columns that the table may have, in lower case. They tell the header from a
/// title, and the separator from other punctuation. At least one must be there in a CSV file.
pub fn read(path: &Path, expected: &[&str]) -> Result<Table, LoadError> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if ["xlsx", "xls", "ods", "numbers"].contains(&extension.as_str()) {
        return Err(LoadError::new(path, None, "is a workbook; save it as CSV"));
    }
    let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let table = match extension.as_str() {
        "json" | "jsonl" | "ndjson" => json::read(&text),
        _ => delimited::read(&text, expected),
    };
    table.map_err(|(line, message)| LoadError::new(path, Some(line), message))
}

/// `Expected in answer` is `expected_in_answer`.
pub(crate) fn column_name(written: &str) -> String {
    let words =
        written.split(|c: char| c.is_whitespace() || c == '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Turns rising byte offsets into line numbers.
pub(super) struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: u32,
}

impl<'a> Lines<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        Self { text: text.as_bytes(), offset: 0, line: 1 }
    }

    pub(super) fn at(&mut self, offset: usize) -> u32 {
        let passed = self.text.get(self.offset..offset).unwrap_or_default();
        self.line += passed.iter().filter(|byte| **byte == b'\n').count() as u32;
        self.offset = offset;
        self.line
    }
}
