//! Text to a tree, within limits.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput, StructureStyle};

use super::{Kind, Node, Style};
use crate::error::{Mark, Problem, Result};

const MAX_DEPTH: usize = 64;
/// Both count what an alias stands for, each time that it is used.
const MAX_NODES: usize = 5_000_000;
const MAX_TEXT_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    anchors: HashMap<usize, (Node, Size)>,
    /// The totals so far, and the greatest depth reached in the node that is being built.
    size: Size,
}

fn too_deep(at: Mark) -> Problem {
    at.problem(format!("values are nested more than {MAX_DEPTH} deep"))
}

pub(crate) fn parse(text: &str) -> Result<Node> {
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    let events = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { events, text, anchors: HashMap::new(), size: Size::default() };
    let mut root = Node::new(Kind::Null, Mark { line: 1, ..Mark::default() });
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(root),
            (event, at) if event.is_node() => match builder.node(event, at, 0)? {
                node if root.is_null() => root = node,
                node if node.is_null() => {}
                _ => {
                    return Err(at
                        .problem("a second YAML document starts here")
                        .hint("remove the `---` above it"));
                }
            },
            _ => {}
        }
    }
}

fn mark(span: Span) -> Mark {
    let (start, end) = span.byte_range().map_or((0, 0), |range| (range.start, range.end));
    Mark { source: 0, line: span.start.line() as u32, start: start as u32, end: end as u32 }
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Mark)> {
        match self.events.next_event() {
            Some(Ok((event, span))) => Ok((event, mark(span))),
            Some(Err(error)) => Err(self.syntax_problem(&error)),
            None => Ok((Event::stream_end(), Mark::default())),
        }
    }

    fn syntax_problem(&self, error: &ScanError) -> Problem {
        let at = mark(Span::empty(*error.marker()));
        if error.info().contains("recursion limit") {
            return too_deep(at);
        }
        let problem = at.problem(format!("this is not valid YAML: {}", error.info()));
        let line = self.text.lines().nth((at.line as usize).saturating_sub(1)).unwrap_or_default();
        match line {
            _ if line.trim_start_matches(' ').starts_with('\t') => {
                problem.hint("indent with spaces, not tabs")
            }
            _ if self.text.trim_start().starts_with("```") => problem.hint("remove the ``` lines"),
            _ if [":\u{a0}", "-\u{a0}", "\n\u{a0}"].iter().any(|odd| self.text.contains(odd)) => {
                problem.hint("the file has no-break spaces where YAML needs plain ones")
            }
            _ if line.contains('"') && line.contains('\\') => {
                problem.hint("a backslash is kept as it is between single quotes")
            }
            _ => problem.hint(
                "check the indentation, and put quotes around text that contains `: ` or ` #`",
            ),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Mark, depth: usize) -> Result<Node> {
        let (before, anchor) = (self.size, event.anchor_id().filter(|id| *id != 0));
        self.size.depth = depth;
        self.grow(Size { nodes: 1, bytes: 0, depth }, at)?;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.grow(Size { nodes: 0, bytes: value.len(), depth }, at)?;
                let is_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                scalar(&value, style, is_text, at)
            }
            Event::SequenceStart { style, .. } => self.collection(false, style, at, depth)?,
            Event::MappingStart { style, .. } => self.collection(true, style, at, depth)?,
            other => {
                let target = other.alias_id().and_then(|id| self.anchors.get(&id)).cloned();
                let (node, size) =
                    target.ok_or_else(|| at.problem("this alias is inside what it refers to"))?;
                self.grow(Size { depth: depth + size.depth, ..size }, at)?;
                Node { style: Style::Alias, at, ..node }
            }
        };
        if let Some(id) = anchor {
            let (nodes, bytes) = (self.size.nodes - before.nodes, self.size.bytes - before.bytes);
            self.anchors
                .insert(id, (node.clone(), Size { nodes, bytes, depth: self.size.depth - depth }));
        }
        self.size.depth = self.size.depth.max(before.depth);
        Ok(node)
    }

    fn grow(&mut self, by: Size, at: Mark) -> Result<()> {
        self.size.nodes += by.nodes;
        self.size.bytes += by.bytes;
        self.size.depth = self.size.depth.max(by.depth);
        if by.depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        if self.size.nodes > MAX_NODES || self.size.bytes > MAX_TEXT_BYTES {
            let limit = format!("{MAX_NODES} values or {} MiB", MAX_TEXT_BYTES >> 20);
            return Err(at.problem(format!(
                "with its aliases expanded, the file is over the limit of {limit}"
            )));
        }
        Ok(())
    }

    fn collection(
        &mut self,
        is_map: bool,
        style: StructureStyle,
        mut at: Mark,
        depth: usize,
    ) -> Result<Node> {
        let style = if style == StructureStyle::Flow { Style::Flow } else { Style::Block };
        let mut children: Vec<Node> = Vec::new();
        let closer = loop {
            match self.next()? {
                (event, at) if event.is_node() => children.push(self.node(event, at, depth + 1)?),
                (_, closer) => break closer,
            }
        };
        let written = children.iter().rev().find(|child| child.at.end > child.at.start);
        at.end = if style == Style::Flow {
            closer.end
        } else {
            written.map_or(at.end, |last| last.at.end)
        };
        let kind =
            if is_map { Kind::Map(entries(children)?.into()) } else { Kind::List(children.into()) };
        Ok(Node { kind, style, at })
    }
}

fn scalar(text: &str, style: ScalarStyle, is_text: bool, at: Mark) -> Node {
    let plain = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
    let kind = match text {
        "" | "~" | "null" | "Null" | "NULL" if plain => Kind::Null,
        _ => Kind::Scalar { text: text.into(), plain },
    };
    let is_block = matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
    Node { kind, style: if is_block { Style::Block } else { Style::Flow }, at }
}

/// Pairs keys with values. What `<<` brings in comes first, marked as an alias.
fn entries(children: Vec<Node>) -> Result<Vec<(Node, Node)>> {
    let (mut own, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
    let mut children = children.into_iter();
    while let Some((key, value)) = children.next().zip(children.next()) {
        match &key.kind {
            Kind::Scalar { text, plain: true } if &**text == "<<" => {
                merged.extend_from_slice(value.items())
            }
            Kind::List(_) | Kind::Map(_) => {
                return Err(key
                    .at
                    .problem("a key must be text")
                    .hint("put quotes around text that starts with `{{`"));
            }
            _ => own.push((key, value)),
        }
    }
    if let Some(key) = repeated_key(&own) {
        return Err(key.at.problem(format!("`{}` is given twice", key.name())));
    }
    if let Some(other) = merged.iter().find(|node| !node.is_map()) {
        return Err(other.mismatch("keys and values to merge"));
    }
    if merged.is_empty() {
        return Ok(own);
    }
    let mut seen: HashSet<_> = own.iter().map(|(key, _)| key.name()).collect();
    let inherited =
        merged.iter().flat_map(Node::entries).filter(|(key, _)| seen.insert(key.name()));
    let inherited =
        inherited.map(|(key, value)| (Node { style: Style::Alias, ..key.clone() }, value.clone()));
    Ok(inherited.chain(own.iter().cloned()).collect())
}

fn repeated_key(entries: &[(Node, Node)]) -> Option<&Node> {
    let mut keys = entries.iter().map(|(key, _)| key);
    if entries.len() > 16 {
        let mut seen = HashSet::new();
        return keys.find(|key| !seen.insert(key.name()));
    }
    let is_repeat =
        |(i, key): &(usize, &Node)| entries[..*i].iter().any(|(k, _)| k.name() == key.name());
    keys.enumerate().find(is_repeat).map(|(_, key)| key)
}
