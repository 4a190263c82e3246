//! All the personal values in one text.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::numbers::Numbers;
use super::{Found, Kind, PersonalRules, cues, emails, table};

static QUOTED_FIELD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"['"]?(\w+)['"]?\s*[:=]\s*(?:'([^']*)'|"([^"]*)")"#).ok());

pub(super) struct Finder {
    rules: PersonalRules,
    numbers: Numbers,
    /// What the team's fields and patterns found in this conversation.
    others: Option<(AhoCorasick, Vec<String>)>,
}

impl Finder {
    pub(super) fn new(mut rules: PersonalRules) -> Self {
        rules.fields = rules.fields.iter().map(|name| plain(name).collect()).collect();
        Self { rules, numbers: Numbers::default(), others: None }
    }

    /// From now on these values, and no earlier ones, are found wherever they stand.
    pub(super) fn remember(&mut self, seen: &[(String, Found)]) {
        let (others, numbers): (Vec<_>, Vec<_>) =
            seen.iter().partition(|(_, found)| found.kind == Kind::Other);
        self.numbers.known =
            HashMap::from_iter(numbers.iter().map(|(_, found)| (found.value.clone(), found.kind)));
        let is_telling = |text: &String| {
            text.len() >= 5 || text.chars().filter(|c| c.is_alphabetic()).count() >= 2
        };
        let others: BTreeSet<_> =
            others.iter().map(|(text, _)| text.clone()).filter(is_telling).collect();
        let build = || AhoCorasick::builder().ascii_case_insensitive(true).build(&others).ok();
        let automaton = if others.is_empty() { None } else { build() };
        self.others = automaton.map(|automaton| (automaton, others.into_iter().collect()));
    }

    /// In order, and without overlap. `fields` are those that `text` is in.
    pub(super) fn find(&mut self, text: &str, fields: &[String]) -> Vec<Found> {
        let mut found = emails::find(text);
        let field = match fields {
            [.., outer, last] if ["number", "value"].contains(&&**last) => outer,
            _ => fields.last().map_or("", |name| name),
        };
        self.numbers.find(text, field, &mut found);
        let cells =
            table::cells_under(text, |name| cues::field(name).is_some() || self.is_personal(name));
        for (name, at) in cells {
            let in_cell = self.find(&text[at.clone()], &[name.into()]).into_iter();
            let moved =
                |one: Found| Found { at: at.start + one.at.start..at.start + one.at.end, ..one };
            found.extend(in_cell.map(moved));
        }
        // A Python tool's result is often the `repr` of a dict.
        let pairs = self.rules.fields.first().and(QUOTED_FIELD.as_ref());
        for pair in pairs.into_iter().flat_map(|pairs| pairs.captures_iter(text)) {
            let value = pair.get(2).or(pair.get(3)).filter(|_| self.is_personal(&pair[1]));
            found.extend(value.map(|value| Found::new(Kind::Other, text, value.range())));
        }
        for pattern in &self.rules.patterns {
            let matches = pattern.captures_iter(text).filter_map(|all| all.get(1).or(all.get(0)));
            found.extend(matches.map(|part| Found::new(Kind::Other, text, part.range())));
        }
        if fields.iter().any(|name| self.is_personal(name)) {
            found.push(Found::new(Kind::Other, text, 0..text.len()));
        }
        if let Some((automaton, texts)) = &self.others {
            let hits = automaton.find_overlapping_iter(text).filter(|hit| {
                let (before, after) = (&text[..hit.start()], &text[hit.end()..]);
                let is_in_word = |c: char| c.is_numeric() || c.is_lowercase() || c.is_uppercase();
                // `May` is a name and `may` is not.
                let is_capital = hit.len() > 2 && text[hit.range()].starts_with(char::is_uppercase);
                let is_alike =
                    hit.len() > 4 || is_capital || texts[hit.pattern()] == text[hit.range()];
                is_alike && !before.ends_with(is_in_word) && !after.starts_with(is_in_word)
            });
            found.extend(hits.map(|hit| Found::new(Kind::Other, text, hit.range())));
        }
        without_overlap(found, text)
    }

    /// `first_name` names `firstName` and `user.first_name` too.
    fn is_personal(&self, name: &str) -> bool {
        let last = name.rsplit('.').next().unwrap_or(name);
        self.rules
            .fields
            .iter()
            .any(|field| [name, last].iter().any(|name| plain(name).eq(field.chars())))
    }
}

fn plain(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// The first and longest wins. What another has beyond it is replaced as well.
fn without_overlap(mut found: Vec<Found>, text: &str) -> Vec<Found> {
    found.sort_by_key(|found| (found.at.start, Reverse(found.at.end), found.kind));
    let mut done = 0;
    let rests = found.into_iter().filter_map(|found| {
        let start = found.at.start.max(done);
        done = done.max(found.at.end);
        match start {
            _ if start == found.at.start => Some(found),
            _ => (start < found.at.end).then(|| Found::new(Kind::Other, text, start..found.at.end)),
        }
    });
    rests.filter(|found| !found.value.is_empty()).collect()
}
