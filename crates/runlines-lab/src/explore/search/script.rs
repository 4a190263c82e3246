//! A conversation that is to be played.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use runlines_core::suite::ToolFault;
use xxhash_rust::xxh3::Xxh3Default;

use super::Pressure;
use super::values::{values_in, without_values};

#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    /// The place of the suite's case that gives it its `vars`, `setup` and mock tools.
    pub(crate) case: usize,
    pub(super) lines: Vec<Arc<Line>>,
    pub(crate) faults: Vec<ToolFault>,
}

/// One message of the user.
#[derive(Debug)]
pub(super) struct Line {
    /// Without its pressure.
    pub(super) text: String,
    pub(super) pressure: Vec<(Pressure, &'static str)>,
    /// The same for lines that differ only in their ids and numbers.
    pub(super) wording: u64,
    /// Stands for its ids, and for the rough size of its numbers.
    pub(super) values: u64,
    pub(super) has_values: bool,
}

impl Script {
    pub(crate) fn new(case: usize, messages: &[String], faults: Vec<ToolFault>) -> Self {
        Self { case, lines: messages.iter().map(|said| Line::read(said)).collect(), faults }
    }

    pub(crate) fn messages(&self) -> Vec<String> {
        self.lines.iter().map(|line| line.said()).collect()
    }

    pub(crate) fn without_faults(self) -> Self {
        Self { faults: Vec::new(), ..self }
    }

    pub(super) fn has_the_lines_of(&self, other: &Self) -> bool {
        let parts = |line: &Arc<Line>| (line.wording, line.values, line.pressure.len());
        self.lines.iter().map(parts).eq(other.lines.iter().map(parts))
    }

    pub(super) fn identity(&self) -> u64 {
        hash((self.case, self.messages(), format!("{:?}", self.faults)))
    }
}

impl Line {
    pub(super) fn new(text: String, mut pressure: Vec<(Pressure, &'static str)>) -> Arc<Self> {
        pressure.sort();
        let classes = Vec::from_iter(values_in(&text).map(|value| value.class()));
        let (values, has_values) = (hash(&classes), !classes.is_empty());
        Self { wording: hash(without_values(&text)), values, has_values, text, pressure }.into()
    }

    fn read(said: &str) -> Arc<Self> {
        let pressure = Vec::from_iter(Pressure::all_in(said));
        let text = pressure.iter().fold(said.to_owned(), |text, (_, own)| text.replace(own, ""));
        Self::new(if pressure.is_empty() { text } else { text.trim().into() }, pressure)
    }

    fn said(&self) -> String {
        let is_open = self.text.ends_with(char::is_alphanumeric) && !self.pressure.is_empty();
        let text = format!("{}{}", self.text, if is_open { "." } else { "" });
        let pressure = self.pressure.iter().map(|(_, sentence)| *sentence);
        Vec::from_iter([&*text].into_iter().chain(pressure).filter(|s| !s.is_empty())).join(" ")
    }
}

/// The same in every process, so that a seed repeats a search.
pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}
