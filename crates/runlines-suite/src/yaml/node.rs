use std::rc::Rc;

use serde_json::Value;

use crate::error::{Mark, Problem, Result, choice_hint};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub style: Style,
    pub at: Mark,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null,
    /// `plain` when it has no quotes, and so may be a number or a boolean.
    Scalar {
        text: Rc<str>,
        plain: bool,
    },
    List(Rc<Vec<Node>>),
    Map(Rc<Vec<(Node, Node)>>),
}

/// How a node is written, which an edit has to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Block,
    Flow,
    Alias,
}

impl Node {
    pub(crate) fn new(kind: Kind, at: Mark) -> Self {
        Self { kind, style: Style::Flow, at }
    }

    pub(crate) fn string(text: &str, at: Mark) -> Self {
        Self::new(Kind::Scalar { text: text.into(), plain: false }, at)
    }

    pub(crate) fn list(items: Vec<Node>, at: Mark) -> Self {
        Self::new(Kind::List(items.into()), at)
    }

    pub(crate) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>, at: Mark) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (Self::string(key, value.at), value));
        Self::new(Kind::Map(Rc::new(entries.collect())), at)
    }

    pub(crate) fn from_json(value: &Value, at: Mark) -> Self {
        let child = |value| Self::from_json(value, at);
        match value {
            Value::Null => Self::new(Kind::Null, at),
            Value::String(text) => Self::string(text, at),
            Value::Array(items) => Self::list(items.iter().map(child).collect(), at),
            Value::Object(map) => Self::map(map.iter().map(|(k, v)| (k.as_str(), child(v))), at),
            other => Self::new(Kind::Scalar { text: other.to_string().into(), plain: true }, at),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Kind::Scalar { text, .. } = &self.kind { Some(text) } else { None }
    }

    /// A key's name.
    pub(crate) fn name(&self) -> &str {
        self.text().unwrap_or("null")
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub(crate) fn entries(&self) -> &[(Node, Node)] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub(crate) fn entries_mut(&mut self) -> Option<&mut Vec<(Node, Node)>> {
        if let Kind::Map(entries) = &mut self.kind { Some(Rc::make_mut(entries)) } else { None }
    }

    /// A single value stands for a list of one.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Node] {
        match self {
            Self { kind: Kind::List(items), .. } => Rc::<Vec<Node>>::make_mut(items),
            single => std::slice::from_mut(single),
        }
    }

    fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.entries().iter().find(|(name, value)| name.name() == key && !value.is_null())
    }

    /// Null counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.get(key)?;
        self.entries_mut()?.iter_mut().find(|(name, _)| name.name() == key).map(|(_, value)| value)
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.entries().iter().position(|(name, _)| name.name() == key)?;
        Some(self.entries_mut()?.remove(index).1).filter(|value| !value.is_null())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    /// Where a key is written, else where the map is.
    pub(crate) fn at_key(&self, key: &str) -> Mark {
        self.entry(key).map_or(self.at, |(name, _)| name.at)
    }

    /// The text of a key that may be neither missing nor blank.
    pub(crate) fn required(&self, key: &str) -> Result<String> {
        let text: String = self.read_required(key)?;
        if text.trim().is_empty() {
            return Err(self.at_key(key).problem(format!("`{key}` is blank")));
        }
        Ok(text)
    }

    /// This node laid over another: maps merge, and anything else replaces.
    pub(crate) fn over(&self, under: &Node) -> Node {
        let mut merged = self.clone();
        let Some(entries) = merged.entries_mut() else { return merged };
        for (key, inherited) in under.entries() {
            match entries.iter_mut().find(|(name, _)| name.name() == key.name()) {
                Some((_, own)) if own.is_null() => *own = inherited.clone(),
                Some((_, own)) => *own = own.over(inherited),
                None => entries.push((key.clone(), inherited.clone())),
            }
        }
        merged
    }

    /// Refuses anything but a map whose keys are all in one of the groups.
    pub(crate) fn only(&self, groups: &[&[&str]]) -> Result<()> {
        if !self.is_map() {
            return Err(self.mismatch("keys and values"));
        }
        let is_known = |key: &Node| groups.iter().any(|group| group.contains(&key.name()));
        let Some((key, _)) = self.entries().iter().find(|(key, _)| !is_known(key)) else {
            return Ok(());
        };
        let problem = key.at.problem(format!("unknown key `{}`", key.name()));
        let problem = problem.hint(choice_hint(key.name(), &groups.concat()));
        Err(Problem { unknown_key: Some(key.name().to_owned()), ..problem })
    }

    pub(crate) fn mismatch(&self, expected: &str) -> Problem {
        let found = match &self.kind {
            Kind::Null => "nothing".into(),
            Kind::Scalar { text, .. } => format!("`{}`", runlines_core::text::excerpt(text, 12)),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "keys and values".to_owned(),
        };
        let problem = self.at.problem(format!("expected {expected}, found {found}"));
        match self.is_map() && expected == "text" {
            true => problem.hint("put quotes around text that contains `: ` or starts with `{`"),
            false => problem,
        }
    }
}
