//! The least text to replace, so that a path contains a new value.

use std::ops::Range;

use serde_json::{Value, json};

use super::Key;
use crate::yaml::{Kind, Node, Style, block, inline, is_block};

pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// `wanted` is the whole document after the change.
pub(super) fn splice(text: &str, root: &Node, path: &[Key], wanted: &Value) -> Option<Splice> {
    let source = Source(text);
    let (mut node, mut wanted, mut owner) = (root, wanted, None);
    for step in path {
        match (step, &node.kind) {
            _ if node.style == Style::Alias => break,
            (Key::Name(name), Kind::Map(entries)) => {
                wanted = wanted.get(name)?;
                let own =
                    entries.iter().find(|(key, _)| key.name() == name && key.style != Style::Alias);
                let Some((key, value)) = own else {
                    return source.add(node, &json!({name: wanted}));
                };
                (owner, node) = (Some(key).filter(|_| node.style == Style::Block), value);
            }
            (Key::Index(index), Kind::List(items)) => {
                wanted = wanted.get(index)?;
                let Some(item) = items.get(*index) else {
                    return source.add(node, &json!([wanted]));
                };
                (owner, node) = (None, item);
            }
            _ => break,
        }
    }
    source.replace(node, owner, wanted)
}

struct Source<'a>(&'a str);

impl Source<'_> {
    fn line_start(&self, offset: usize) -> usize {
        self.0[..offset].rfind(['\n', '\r']).map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        self.0[offset..].find(['\n', '\r']).map_or(self.0.len(), |length| offset + length)
    }

    fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    /// Just past the node's last character. A block of text ends in white space, which is left.
    fn end(&self, node: &Node) -> usize {
        self.0[..node.at.end as usize].trim_end().len()
    }

    /// The column of a block map's keys, or of a block list's dashes.
    fn entry_column(&self, node: &Node) -> Option<usize> {
        if let Some((key, _)) = node.entries().iter().find(|(key, _)| key.style != Style::Alias) {
            return Some(self.column(key.at.start as usize));
        }
        let start = node.at.start as usize;
        if node.is_map() || self.0[start..].starts_with("- ") {
            return Some(self.column(start));
        }
        let lines = self.0[..start].rsplit(['\n', '\r']);
        lines
            .into_iter()
            .find_map(|line| line.find('-').filter(|dash| line[..*dash].trim().is_empty()))
    }

    /// Adds the one entry of `addition` to the end of a collection.
    fn add(&self, collection: &Node, addition: &Value) -> Option<Splice> {
        let end = self.end(collection);
        if collection.style == Style::Block {
            let (at, lines) = (self.line_end(end), block(addition, self.entry_column(collection)?));
            return Some(Splice { range: at..at, text: format!("\n{lines}") });
        }
        let written = inline(addition);
        let entry = &written[1..written.len() - 1];
        let last = if collection.is_map() {
            collection.entries().last().map(|(_, value)| value)
        } else {
            collection.items().last()
        };
        let (at, comma) = last.map_or((end - 1, ""), |last| (self.end(last), ", "));
        Some(Splice { range: at..at, text: format!("{comma}{entry}") })
    }

    /// `key` is the node's own, if it is a value in a block map.
    fn replace(&self, node: &Node, key: Option<&Node>, value: &Value) -> Option<Splice> {
        let Some(key) = key else {
            let text = match node.is_map() && node.style == Style::Block && is_block(value) {
                true => block(value, self.entry_column(node)?).trim_start().to_owned(),
                false => inline(value),
            };
            return Some(Splice { range: node.at.start as usize..self.end(node), text });
        };
        let colon = self.end(key) + self.0[self.end(key)..].find(':')? + 1;
        let end = if node.at.start == node.at.end { colon } else { self.end(node) };
        let is_prose = value.as_str().is_some_and(|text| text.contains('\n'));
        if !is_block(value) && !is_prose && node.style == Style::Flow && end > colon {
            return Some(Splice { range: node.at.start as usize..end, text: inline(value) });
        }
        // A comment after the old value, or after the key, stays on the key's line.
        let rest_of_line = &self.0[colon..self.line_end(colon)];
        let comment = match end <= self.line_end(colon) {
            true => &self.0[end..self.line_end(end)],
            false => rest_of_line
                .find(" #")
                .filter(|_| node.style == Style::Block)
                .map_or("", |hash| &rest_of_line[hash..]),
        };
        let column = self.column(key.at.start as usize);
        let entry = block(&json!({"k": value}), column);
        let written = &entry[column + "k:".len()..];
        let (first, others) = written.split_at(written.find('\n').unwrap_or(written.len()));
        Some(Splice { range: colon..self.line_end(end), text: format!("{first}{comment}{others}") })
    }
}
