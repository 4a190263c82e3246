use std::collections::HashSet;

use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::rows::{Flaw, Lines, Row, Table, column_name};

/// Objects one after another, or in an array.
pub(super) fn read(text: &str) -> Result<Table, Flaw> {
    let records: Result<Vec<&RawValue>, _> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => Deserializer::from_str(text).into_iter().collect(),
    };
    let records =
        records.map_err(|error| (error.line() as u32, format!("this is not JSON: {error}")))?;
    let (mut table, mut lines, mut seen) = (Table::default(), Lines::of(text), HashSet::new());
    for record in records {
        let line = lines.at(record.get().as_ptr().addr() - text.as_ptr().addr());
        let written: Map<String, Value> = serde_json::from_str(record.get())
            .map_err(|_| (line, "each row must be a JSON object".to_owned()))?;
        let mut cells = Map::new();
        for (key, value) in written {
            let column = column_name(&key);
            if seen.insert(column.clone()) {
                table.columns.push(column.clone());
            }
            if cells.insert(column, value).is_some() {
                return Err((line, format!("`{key}` is given twice")));
            }
        }
        table.rows.push(Row { line, cells });
    }
    Ok(Table { header_line: table.rows.first().map_or(1, |row| row.line), ..table })
}
