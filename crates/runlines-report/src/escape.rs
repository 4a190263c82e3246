//! Text from users and models stays text in every format.

use std::borrow::Cow;
use std::io::{self, Write};

use runlines_core::text::printable;
use serde::Serialize;
use serde_json::ser::{CompactFormatter, PrettyFormatter, Serializer};

/// Markdown that shows `text` as it is, on as many lines.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for line in printable(text).split_inclusive('\n') {
        let underlines = line.trim().chars().all(|c| c == '=' || c == '-');
        let mut before = ' ';
        for c in line.chars() {
            match c {
                '<' => escaped.push_str("&lt;"),
                '&' => escaped.push_str("&amp;"),
                '\\' | '`' | '*' | '[' | '|' | '~' => escaped.extend(['\\', c]),
                '#' | '>' | '_' | '@' if !before.is_alphanumeric() => escaped.extend(['\\', c]),
                '=' | '-' if underlines => escaped.extend(['\\', c]),
                _ => escaped.push(c),
            }
            before = c;
        }
    }
    escaped
}

/// For a heading or a table's cell.
pub fn markdown_line(text: &str) -> String {
    markdown(text).replace('\n', " ")
}

/// For an XML attribute or element.
pub fn xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' => escaped.push_str("&#10;"),
            '\u{fffe}' | '\u{ffff}' => escaped.push('\u{fffd}'),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A cell that no spreadsheet takes for a formula.
pub fn cell(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Writes indented JSON and a newline.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(Inert(&mut *out), PrettyFormatter::new()))?;
    writeln!(out)
}

/// Writes JSON on one line.
pub fn write_json_line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(Inert(&mut *out), CompactFormatter))?;
    writeln!(out)
}

/// Passes on JSON, escaping what it allows and a terminal or a CI runner would act on. It relies
/// on getting each unescaped stretch of a string in one write.
struct Inert<W>(W);

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_plain = bytes.iter().all(|byte| *byte < 0x7f && *byte != b'#');
        match std::str::from_utf8(if is_plain { &[] } else { bytes }) {
            Ok(text) if !is_plain => {
                for c in text.replace("##[", "#\\u0023[").chars() {
                    match c {
                        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => {
                            write!(self.0, "\\u{:04x}", c as u32)?
                        }
                        _ => self.0.write_all(c.encode_utf8(&mut [0; 4]).as_bytes())?,
                    }
                }
            }
            _ => self.0.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
