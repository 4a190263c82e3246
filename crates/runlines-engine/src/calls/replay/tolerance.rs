//! The differences between two requests that a replay ignores.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use runlines_core::checks::Pattern;
use runlines_core::text::text_of;
use serde_json::Value;

/// The kinds of difference that were ignored, in words for the user.
pub(super) type Ignored = BTreeSet<String>;

const UUIDS: &str = "UUIDs";
const CACHE_KEYS: [&str; 2] = ["prompt_cache_key", "cache_salt"];

static BUILT_IN: LazyLock<[(&str, Regex); 2]> = LazyLock::new(|| {
    // With dashes, or the digits of a random one. LiteLLM's call ids have the first 28.
    let uuid = "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{7,15}";
    let weekday = r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(day|sday|nesday|rsday|urday)?\b";
    let month = "(Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|\
        Sep(t|tember)?|Oct(ober)?|Nov(ember)?|Dec(ember)?)";
    let (day, year) = ("([12][0-9]|3[01]|0?[1-9])", "(19|20)[0-9]{2}");
    let time = r"([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-6][0-9](\.[0-9]+)?)?(\s?[AaPp][Mm])?(Z|[+-][01][0-9]:?[0-5][0-9])?\b";
    let dates = [
        format!(r"{year}[-/](1[0-2]|0[1-9])[-/]{day}(T{time}|\b)"),
        format!(r"\b{day}[-/.]{day}[-/.]{year}\b"),
        format!(r"\b{month} +{day} {time} {year}\b"),
        format!(r"\b{month}\.? +({year}|{day}(st|nd|rd|th)?(,? {year})?)\b"),
        format!(r"\b{day}(st|nd|rd|th)? (of )?{month}(,? {year})?\b"),
        format!("{year}年[0-9]{{1,2}}月{day}日"),
    ];
    let moment =
        format!(r"(\b{weekday},? )?({})( \({weekday}\)|,? {weekday})?|\b{time}", dates.join("|"));
    // A date may touch letters of a script that has no spaces.
    let moment = moment.replace(r"\b", r"(?-u:\b)");
    [(UUIDS, uuid), ("dates and times", &moment)]
        .map(|(kind, pattern)| (kind, Regex::new(pattern).expect("the pattern is fixed")))
});

#[derive(Default)]
struct Differences {
    kinds: Ignored,
    /// What each recorded UUID has become, and the reverse.
    renamed: [BTreeMap<String, String>; 2],
}

impl Differences {
    /// Each side is a kind and its text. False if they cannot stand for each other: two records
    /// that had one id must still have one, and two that had different ids must still differ.
    fn add(&mut self, (kind, then): (String, String), (other, now): (String, String)) -> bool {
        let [forward, back] = &mut self.renamed;
        let is_consistent = kind != UUIDS
            || (*forward.entry(then.clone()).or_insert_with(|| now.clone()) == now
                && *back.entry(now.clone()).or_insert_with(|| then.clone()) == then);
        let is_alike = kind == other && is_consistent;
        self.kinds.extend((then != now).then_some(kind));
        is_alike
    }
}

/// With the suite's `replay_ignore`.
#[derive(Clone, Copy)]
pub(super) struct Tolerance<'a>(pub(super) &'a [Pattern]);

impl Tolerance<'_> {
    /// `None` if the two bodies differ in anything that counts.
    pub(super) fn compare(self, then: &Value, now: &Value) -> Option<Ignored> {
        let mut ignored = Differences::default();
        let (Value::Object(then), Value::Object(now)) = (then, now) else {
            return self.is_alike(then, now, &mut ignored).then_some(ignored.kinds);
        };
        for key in then.keys().chain(now.keys().filter(|key| !then.contains_key(*key))) {
            match (then.get(key), now.get(key)) {
                (a, b) if a == b => {}
                _ if CACHE_KEYS.contains(&key.as_str()) => {
                    ignored.kinds.insert("cache keys".into());
                }
                // The date in a model's name tells its version.
                (Some(a), Some(b)) if key != "model" && self.is_alike(a, b, &mut ignored) => {}
                _ => return None,
            }
        }
        Some(ignored.kinds)
    }

    /// `text` with a label in place of each part that is ignored.
    pub(super) fn masked(self, text: &str) -> String {
        self.mask(text).0
    }

    fn is_alike(self, then: &Value, now: &Value, ignored: &mut Differences) -> bool {
        match (then, now) {
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_alike(a, b, ignored))
            }
            (Value::Object(a), Value::Object(b)) => {
                let mut pairs = a.iter().map(|(key, a)| (a, b.get(key)));
                a.len() == b.len()
                    && pairs.all(|(a, b)| b.is_some_and(|b| self.is_alike(a, b, ignored)))
            }
            _ if then == now && !then.as_str().is_some_and(|text| BUILT_IN[0].1.is_match(text)) => {
                true
            }
            (Value::String(_), Value::String(_)) | (Value::Number(_), Value::Number(_)) => {
                let [(a, in_a), (b, in_b)] = [then, now].map(|value| self.mask(&text_of(value)));
                a == b && in_a.into_iter().zip(in_b).all(|(then, now)| ignored.add(then, now))
            }
            _ => false,
        }
    }

    /// The masked text, and the kind and the text of each part that was taken out.
    fn mask(self, text: &str) -> (String, Vec<(String, String)>) {
        let (mut text, mut taken) = (text.to_owned(), Vec::new());
        let mut take = |kind: &str, find: &dyn Fn(&str) -> Vec<Range<usize>>| {
            for place in find(&text).into_iter().rev().filter(|place| !place.is_empty()) {
                taken.push((kind.to_owned(), text[place.clone()].to_owned()));
                text.replace_range(place, "‹ignored›");
            }
        };
        for pattern in self.0 {
            take("matches of `replay_ignore`", &|text| pattern.find_all(text));
        }
        for (kind, regex) in BUILT_IN.iter() {
            take(kind, &|text| regex.find_iter(text).map(|found| found.range()).collect());
        }
        (text, taken)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_ignored(then: &str, now: &str) -> bool {
        let body = |text| json!({"messages": [{"content": format!("It is {text}. Be brief.")}]});
        Tolerance(&[]).compare(&body(then), &body(now)).is_some_and(|kinds| kinds.len() == 1)
    }

    #[test]
    fn dates_times_and_uuids_are_ignored_in_their_usual_forms() {
        for (then, now) in [
            ("2026-12-29", "2027-01-02"),
            ("2026-12-29T17:42:51.123456+00:00", "2027-01-02T03:04:05Z"),
            ("2026-12-29 17:42:51.000123", "2027-01-02 03:04:05"),
            ("Tuesday, December 29, 2026 at 5:42 PM", "Saturday, January 2, 2027 at 11:04 AM"),
            ("Tue Dec 29 17:42:51 2026", "Sat Jan  2 03:04:05 2027"),
            ("Tue, 29 Dec 2026 17:42:51 GMT", "Sat, 02 Jan 2027 03:04:05 GMT"),
            ("2026-12-29 (Tuesday)", "2027-01-02 (Saturday)"),
            ("12/29/2026, 5:42:51\u{202f}PM", "1/2/2027, 3:04:05\u{202f}AM"),
            ("29.12.2026", "2.1.2027"),
            ("December 2026", "January 2027"),
            ("今天是2026年12月29日17:42", "今天是2027年1月2日03:04"),
            (
                "call_3f2504e0-4f89-41d3-9a0c-0305e82c3301",
                "call_9b2c1a7e-0000-4abc-8def-123456789abc",
            ),
            ("3f2504e04f8941d39a0c0305e82c3301", "9b2c1a7e00004abc8def123456789abc"),
        ] {
            assert!(is_ignored(then, now), "{then} and {now}");
        }
    }

    #[test]
    fn any_other_change_counts() {
        const A: &str = "3f2504e0-4f89-41d3-9a0c-0305e82c3301";
        const B: &str = "9b2c1a7e-0000-4abc-8def-123456789abc";
        for (then, now) in [
            ("30 days", "31 days"),
            ("$12.50", "$12.55"),
            ("order 2026-10-1234", "order 2026-10-1334"),
            ("version 1.2.3", "version 1.2.4"),
            ("closed on Sunday", "closed on Monday"),
            ("2026-12-29", "today"),
            (&format!("customer {A}, account {A}"), &format!("customer {A}, account {B}")),
            (&format!("from {A} to {B}"), &format!("from {B} to {B}")),
            ("2026-12-29 in Rome", "2027-01-02 in Oslo"),
        ] {
            assert!(!is_ignored(then, now), "{then} and {now}");
        }
        let compare = |a: Value, b: Value| Tolerance(&[]).compare(&a, &b);
        assert_eq!(
            compare(json!({"model": "m-2024-08-06"}), json!({"model": "m-2024-11-20"})),
            None
        );
        assert_eq!(compare(json!({"a": [1]}), json!({"a": [1], "b": null})), None);
    }
}
