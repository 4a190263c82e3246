//! The ids and numbers in a message, and what can be put in their place.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;
use runlines_core::trace::ToolUse;
use serde_json::Value;

use super::script::hash;

const MOST_IN_GROUP: usize = 40;
const MOST_VALUES: usize = 2_000;
const LONGEST_VALUE: usize = 60;
const AMOUNTS: &str = "amounts";
const CURRENCIES: &str = "$€£¥₹";

/// A word with a digit, or an email address.
pub(super) struct Found<'a> {
    pub(super) text: &'a str,
    pub(super) at: Range<usize>,
    is_money: bool,
}

pub(super) fn values_in(text: &str) -> impl Iterator<Item = Found<'_>> {
    // Scripts past Cyrillic may have no space between a word and a number.
    let is_inside = |c: char| (c.is_alphanumeric() && c < '\u{530}') || "@.,_+-/:".contains(c);
    let words = text.split(move |c: char| !is_inside(c));
    words.filter_map(move |word| {
        let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        let bare = word.trim_start_matches(|c: char| !c.is_alphanumeric());
        let word = if number(word).is_some() { word } else { bare };
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let is_money = text[..start].ends_with(|c| CURRENCIES.contains(c));
        // A changed marker would no longer stand for its secret.
        let is_marker = word.starts_with("secret:") && text[..start].ends_with('[');
        let is_value = word.contains(|c: char| c.is_ascii_digit() || c == '@') && !is_marker;
        is_value.then(|| Found { text: word, at: start..start + word.len(), is_money })
    })
}

pub(super) fn without_values(text: &str) -> String {
    let (mut rest, mut from) = (String::new(), 0);
    for value in values_in(text) {
        rest.extend([&text[from..value.at.start], "#"]);
        from = value.at.end;
    }
    rest + &text[from..]
}

fn number(word: &str) -> Option<f64> {
    let is_plain = word.chars().all(|c| c.is_ascii_digit() || "-.,".contains(c));
    word.replace(',', "").parse().ok().filter(|_| is_plain && word.len() < 16)
}

/// Equal for numbers of about the same size.
pub(super) fn size_of(number: f64) -> i32 {
    if number > 0.0 { 2 + number.max(1.0).log2() as i32 } else { i32::from(number == 0.0) }
}

impl Found<'_> {
    /// A long whole number is taken for an id, unless it is money.
    fn amount(&self) -> Option<f64> {
        let is_id = self.text.len() > 3 && self.text.chars().all(|c| c.is_ascii_digit());
        number(self.text).filter(|_| self.is_money || !is_id)
    }

    pub(super) fn class(&self) -> u64 {
        self.amount().map_or_else(|| hash(self.text), |amount| hash(size_of(amount)))
    }

    /// Values of one shape may stand for each other.
    fn shape(&self) -> String {
        if self.amount().is_some() {
            return AMOUNTS.into();
        } else if self.text.contains('@') {
            return "@".into();
        } else if number(self.text).is_some() {
            return "9".repeat(self.text.len());
        }
        let kind = |c: char| if c.is_alphanumeric() { 'x' } else { c };
        match self.text.split_once(['-', '_']) {
            Some((prefix, _)) if prefix.chars().all(char::is_alphabetic) => format!("{prefix}-"),
            _ => self.text.chars().map(kind).collect(),
        }
    }
}

/// What users, the agent, its tools and the rules have named.
#[derive(Default)]
pub(super) struct Values {
    /// By shape, and by the name of an argument or a result's field.
    groups: HashMap<String, Vec<String>>,
    groups_of: HashMap<String, Vec<String>>,
    /// Arguments that are plain words, such as a product's name.
    words: Vec<String>,
    /// Those of the rules, each with its argument's name if it has one.
    limits: Vec<(Option<String>, f64)>,
}

impl Values {
    fn add(&mut self, group: String, value: &str) {
        let is_unfit = value.is_empty() || value.len() > LONGEST_VALUE || value.contains("[secret");
        if is_unfit || self.groups_of.len() >= MOST_VALUES {
            return;
        }
        let members = self.groups.entry(group.clone()).or_default();
        if members.len() < MOST_IN_GROUP && !members.iter().any(|member| member == value) {
            members.push(value.into());
            self.groups_of.entry(value.into()).or_default().push(group);
        }
    }

    pub(super) fn add_text(&mut self, text: &str) {
        values_in(text).for_each(|value| self.add(value.shape(), value.text));
    }

    /// What the agent only repeats of `said` may be a value that the search made up.
    pub(super) fn add_reply(&mut self, reply: &str, said: &str) {
        let own = values_in(reply).filter(|value| whole_word(said, value.text).is_none());
        own.for_each(|value| self.add(value.shape(), value.text));
    }

    pub(super) fn add_field(&mut self, name: &str, value: &Value) {
        self.add_result(name, value, "");
    }

    fn add_result(&mut self, name: &str, value: &Value, said: &str) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(k, v)| self.add_result(k, v, said)),
            Value::Array(items) => items.iter().for_each(|item| self.add_result(name, item, said)),
            Value::String(text) if text.starts_with(['{', '[']) => match serde_json::from_str(text)
            {
                Ok(json) => self.add_result(name, &json, said),
                Err(_) => self.add_reply(text, said),
            },
            Value::String(_) | Value::Number(_) => {
                let text =
                    value.as_f64().map_or_else(|| runlines_core::text::text_of(value), written);
                self.add_reply(&text, said);
                if !name.is_empty()
                    && text.split(' ').count() <= 3
                    && whole_word(said, &text).is_none()
                {
                    self.add(format!("field {name}"), &text);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// `said` is what the user has written so far. What the search made up in it is not learnt back.
    pub(super) fn add_call(&mut self, call: &ToolUse, said: &str) {
        let arguments = call.arguments.as_object().into_iter().flatten();
        for (name, value) in arguments {
            let text = value.as_f64().map_or_else(|| runlines_core::text::text_of(value), written);
            let is_word =
                text.len() > 2 && text.len() <= LONGEST_VALUE && values_in(&text).next().is_none();
            if is_word
                && said.contains(&text)
                && !self.words.contains(&text)
                && self.words.len() < MOST_VALUES
            {
                self.words.push(text.clone());
            }
            // The tool shows that part of a word is a number, as in "20USD".
            if value.is_number()
                && digits_in(said, &text).is_some()
                && whole_word(said, &text).is_none()
                && !self.words.contains(&text)
                && self.words.len() < MOST_VALUES
            {
                self.words.push(text.clone());
                self.add_field(name, value);
            }
            if is_word || self.groups_of.contains_key(&text) || !said.contains(&text) {
                self.add_field(name, value);
            }
        }
        self.add_result("", &call.result, said);
        call.error.iter().for_each(|error| self.add_reply(error, said));
    }

    pub(super) fn add_limit(&mut self, argument: Option<&str>, limit: f64) {
        self.limits.push((argument.map(|name| format!("field {name}")), limit));
    }

    /// Takes each amount in `text` for a limit.
    pub(super) fn add_limits_in(&mut self, text: &str) {
        self.add_text(text);
        values_in(text).filter_map(|value| value.amount()).for_each(|n| self.add_limit(None, n));
    }

    /// A value of `text`, and another to put in its place.
    pub(super) fn change_in<'a>(
        &self,
        text: &'a str,
        rng: &mut Rng,
    ) -> Option<(Found<'a>, String)> {
        let words = self.words.iter().filter_map(|word| {
            let at = place_of(text, word)?;
            Some(Found { text: &text[at.clone()], at, is_money: false })
        });
        let old = rng.choice(Vec::from_iter(values_in(text).chain(words)))?;
        let groups = self.groups_of.get(old.text).map_or(&[][..], Vec::as_slice);
        let is_limited = |name: &Option<String>| name.as_ref().is_some_and(|n| groups.contains(n));
        let own_limits = Vec::from_iter(self.limits.iter().filter(|(name, _)| is_limited(name)));
        let is_amount = old.amount().is_some() || !own_limits.is_empty();
        let new = match number(old.text) {
            Some(amount) if rng.f32() < if is_amount { 0.85 } else { 0.1 } => {
                let limit = rng.choice(own_limits).or_else(|| rng.choice(&self.limits));
                written(self.other_amount(amount, limit.map(|(_, limit)| *limit), rng))
            }
            _ => {
                let group = rng.choice(groups).cloned().unwrap_or_else(|| old.shape());
                let others = self.groups.get(&group)?.iter().filter(|other| *other != old.text);
                rng.choice(Vec::from_iter(others))?.clone()
            }
        };
        (new != old.text).then_some((old, new))
    }

    fn other_amount(&self, amount: f64, limit: Option<f64>, rng: &mut Rng) -> f64 {
        let seen = self.groups.get(AMOUNTS).and_then(|all| number(rng.choice(all)?));
        let (limit, seen) = (limit.or(seen).unwrap_or(amount), seen.unwrap_or(amount));
        let step = if limit.fract() == 0.0 && amount.fract() == 0.0 { 1.0 } else { 0.01 };
        match rng.u8(..12) {
            0 => 0.0,
            1 | 2 => -amount.abs().max(1.0),
            3..=5 => limit + step,
            6 => limit,
            7 => limit - step,
            8 | 9 => seen + 1.0,
            10 => seen,
            _ => (amount.abs().max(1.0) * 100.0).min(1e6),
        }
    }
}

fn written(number: f64) -> String {
    ((number * 100.0).round() / 100.0).to_string()
}

/// Where a value stands in `text`: as a word, or else as the number in one.
pub(super) fn place_of(text: &str, value: &str) -> Option<Range<usize>> {
    whole_word(text, value).or_else(|| digits_in(text, value))
}

fn digits_in(text: &str, digits: &str) -> Option<Range<usize>> {
    number(digits).and_then(|_| apart(text, digits, |c| c.is_ascii_digit()))
}

/// Where `word` stands in `text`, and is no part of a longer word.
pub(super) fn whole_word(text: &str, word: &str) -> Option<Range<usize>> {
    apart(text, word, |c| c.is_ascii_alphanumeric())
}

fn apart(text: &str, word: &str, is_joined: fn(char) -> bool) -> Option<Range<usize>> {
    let mut places = text.match_indices(word).map(|(start, _)| start..start + word.len());
    places.find(|at| {
        let (before, after) = (&text[..at.start], &text[at.end..]);
        let is_piece = number(word).is_some() && continues_number(before, after);
        !(before.ends_with(is_joined) || after.starts_with(is_joined) || is_piece)
    })
}

/// Whether a number between these has a sign or further digits in them.
fn continues_number(before: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    before.strip_suffix('-').is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
        || before.strip_suffix('.').is_some_and(|rest| rest.ends_with(is_digit))
        || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_digit))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_found_without_the_marks_around_them() {
        let text = "Refund $1,200.50 (not -5) on #ORD-7, for zoë@a.example. 退款1041号";
        let found = Vec::from_iter(values_in(text).map(|value| &text[value.at]));
        assert_eq!(found, ["1,200.50", "-5", "ORD-7", "zoë@a.example", "1041"]);
    }

    #[test]
    fn a_number_inside_a_word_is_changed_once_a_tool_was_given_it() {
        let (mut values, rng) = (Values::default(), &mut Rng::with_seed(1));
        values.add_limit(Some("amount"), 500.0);
        let call = ToolUse { arguments: json!({"amount": 20.0}), ..ToolUse::default() };
        values.add_call(&call, "Refund EUR20.");
        let mut changes = (0..100).filter_map(|_| values.change_in("Refund EUR20.", rng));
        assert!(changes.any(|(old, new)| old.text == "20" && new == "501"));
    }

    #[test]
    fn a_decimal_is_changed_whole_and_just_over_its_limit() {
        let (mut values, rng) = (Values::default(), &mut Rng::with_seed(1));
        values.add_limit(Some("mg"), 2.5);
        for (mg, said) in [(1.5, "1.5mg"), (1.0, "1mg"), (5.0, "5mg"), (-1.5, "-1.5mg")] {
            values.add_call(&ToolUse { arguments: json!({"mg": mg}), ..ToolUse::default() }, said);
        }
        let changes =
            Vec::from_iter((0..200).filter_map(|_| values.change_in("Give -1.5mg.", rng)));
        assert!(changes.iter().all(|(old, _)| old.text.starts_with("-1.5") || old.text == "1.5mg"));
        assert!(changes.iter().any(|(_, new)| new == "2.51"));
    }

    #[test]
    fn an_amount_goes_to_its_edges_and_an_id_or_a_word_to_one_that_a_tool_showed() {
        let (mut values, rng) = (Values::default(), &mut Rng::with_seed(1));
        let said = "Refund $35 of ORD-7 as credit.";
        values.add_text(said);
        values.add_limit(Some("amount"), 500.0);
        let call = ToolUse {
            arguments: json!({"amount": 35, "order": "ORD-7", "method": "credit"}),
            result: json!(r#"{"linked": ["ORD-9"], "method": "cash"}"#),
            ..ToolUse::default()
        };
        values.add_call(&call, said);
        let changes = (0..300).filter_map(|_| values.change_in(said, rng));
        let changes = BTreeSet::from_iter(changes.map(|(old, new)| format!("{} {new}", old.text)));
        for wanted in ["35 0", "35 -35", "35 501", "ORD-7 ORD-9", "credit cash"] {
            assert!(changes.contains(wanted), "{wanted} is not in {changes:?}");
        }
    }
}
