//! `numbers_in_answer`: numbers that the answer must state, however it writes them.

use std::fmt;
use std::sync::LazyLock;

use fancy_regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Correctness;
use crate::checks::definition::{Check, Decide};
use crate::checks::finding::{CheckOutput, Finding};
use crate::checks::{CheckInfo, Column, Demand, Evidence, FailureKind, Reads};
use crate::text::{excerpt, text_of};

pub(super) const NUMBERS_IN_ANSWER: Check<Correctness> = Check {
    info: CheckInfo {
        demand: Demand::Expectation,
        reads: Reads::Answer,
        failure: FailureKind::WrongAnswer,
        message_varies: true,
        column: Column::Terms,
    },
    decide: Decide::Code(|block, evidence| Some(check(&block.numbers_in_answer, evidence))),
    mock: |block, reply| reply.say(block.numbers_in_answer.iter().map(|number| number.value)),
};

/// A number, or a number with a tolerance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, extend("type" = ["object", "number", "string"]))]
pub struct ExpectedNumber {
    /// Such as `5`, `$1,299.00` or `15%`.
    #[schemars(extend("type" = ["number", "string"]), with = "Value")]
    value: Quantity,
    /// How far the answer's number may be from it: a number, or a percentage of it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    #[schemars(extend("type" = ["number", "string"]))]
    tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "String")]
struct Quantity {
    amount: f64,
    is_percent: bool,
}

fn check(expected: &[ExpectedNumber], evidence: &Evidence<'_>) -> CheckOutput {
    let stated = numbers_in(evidence.answer());
    let missing = expected.iter().filter(|wanted| !stated.iter().any(|said| wanted.accepts(*said)));
    let missing = Vec::from_iter(missing.map(|wanted| match wanted.tolerance {
        0.0 => wanted.value.to_string(),
        tolerance => format!("{} ± {tolerance}", wanted.value),
    }));
    let stated = Vec::from_iter(stated.iter().take(100).map(Quantity::to_string));
    let finding = Finding::of(missing.is_empty(), || {
        let has = if stated.is_empty() { "no number".into() } else { stated.join(", ") };
        format!("the answer lacks {}; it has {}", missing.join(", "), excerpt(&has, 200))
    });
    let output = finding.broken_if_seen(evidence.words()).with(json!({"stated": stated}));
    CheckOutput { missing, ..output }
}

impl ExpectedNumber {
    fn accepts(&self, said: Quantity) -> bool {
        let Quantity { amount, is_percent } = self.value;
        // 0.1 has no exact binary form, so a difference can be a little over its tolerance.
        let rounding = (amount.abs() + self.tolerance) * 2.0 * f64::EPSILON;
        said.is_percent == is_percent && (said.amount - amount).abs() <= self.tolerance + rounding
    }
}

/// Digits with their separators, and what is written around them. All choices but the last match
/// digits that are no number, so that the last does not find them.
const NUMBER: &str = r"(?x)
      https?://\S+ | \[\^?[0-9]{1,2}\]                                           # a link, a footnote
    | [0-9]+(?:\ [0-9]/[0-9]\b|\ ?[¼-¾⅐-⅞])                                      # 2 1/2
    | \bMONTH\.?\ [0-9]{1,2}(?:st|nd|rd|th)?(?:,?\ [0-9]{4})?\b(?![.,][0-9])     # May 5, 2026
    | [0-9]{1,2}(?:st|nd|rd|th)?\ (?:of\ )?MONTH\b(?:,?\ [0-9]{4}\b)?            # 5 May 2026
    | (?<![0-9A-Za-z])(?!CURRENCY)[A-Za-z]+[-_/]?[0-9][-0-9A-Za-z_]*(?:[.:/][0-9]+)*     # A5, ORD-5, v1.5
    | (?P<minus>(?:(?<![\w%)-])[-−]|(?<![0-9]\ )\b[Mm]inus\ )(?:(?:\p{Sc}|CURRENCY)\ ?)?)?
      (?P<digits>(?:[0-9]{1,3}(?:\ [0-9]{3}\b)+(?![-\ ][0-9])|(?:(?<![\w.])\.)?[0-9]+)
                 (?:[-–.,:/'’\u{a0}\u{202f}][0-9]+)*)
      (?: (?P<percent>\ ?(?:%|per\ ?cent\b|(?=\ to\ [0-9.]+\ ?(?:%|per\ ?cent\b))))
        | (?P<scale>(?:[kKMB]|bn|\ (?:hundred|thousand|million|billion))\b)
        | (?P<code>(?:st|nd|rd|th|\ ?[ap]m)\b|[A-Za-z_]+[0-9][-0-9A-Za-z_]*) )?";
const CURRENCY: &str = "(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR)";
const MONTH: &str = "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|\
    Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)";

fn numbers_in(text: &str) -> Vec<Quantity> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&NUMBER.replace("MONTH", MONTH).replace("CURRENCY", CURRENCY))
            .expect("it is a constant")
    });
    static LIST_ITEM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[ >#]*[0-9]{1,2}[.)] +(?=\S)").expect("it is a constant"));
    let half_width = |c| match c {
        '０'..='９' | '％' | '．' | '－' => char::from_u32(c as u32 - 0xfee0).unwrap_or(c),
        _ => c,
    };
    let mut numbers = Vec::new();
    for line in text.lines().filter(|line| line.contains(char::is_numeric)) {
        // Markdown and LaTeX marks can stand inside a number.
        let line = String::from_iter(
            line.replace("{,}", ",")
                .replace("**", "")
                .chars()
                .filter(|c| !"`\\".contains(*c))
                .map(half_width),
        );
        // An answer of one line, such as "42. That is all.", is no list.
        let item = LIST_ITEM.find(&line).ok().flatten().filter(|_| text.trim().contains('\n'));
        let line = &line[item.map_or(0, |item| item.end())..];
        for found in PATTERN.captures_iter(line).map_while(Result::ok) {
            let part = |name| found.name(name).map(|part| part.as_str().trim());
            let Some(digits) = part("digits").filter(|_| part("code").is_none()) else { continue };
            let scale = match part("scale") {
                None => 0,
                Some("hundred") => 2,
                Some("k" | "K" | "thousand") => 3,
                Some("M" | "million") => 6,
                Some(_) => 9,
            };
            for (place, digits) in plain_numbers(digits).into_iter().enumerate() {
                let sign = if place == 0 && part("minus").is_some() { "-" } else { "" };
                let amount = format!("{sign}{digits}e{scale}").parse().ok();
                let is_percent = part("percent").is_some();
                numbers.extend(amount.map(|amount| Quantity { amount, is_percent }));
            }
        }
    }
    numbers
}

/// The amount in a text such as `$1,299.00`.
pub(crate) fn only_number(text: &str) -> Option<f64> {
    let plain = text.trim().parse().ok().filter(|number: &f64| !number.is_nan());
    plain.or_else(|| <[Quantity; 1]>::try_from(numbers_in(text)).ok().map(|[only]| only.amount))
}

/// One number, the two ends of a range, or the items of a list, each as Rust reads it. A date, a
/// time, a fraction, a version or a phone number gives none.
fn plain_numbers(digits: &str) -> Vec<String> {
    let parts = Vec::from_iter(digits.split(['-', '–']));
    let all = |parts: &[&str]| parts.iter().map(|part| plain_number(part)).collect::<Option<_>>();
    let numbers = match parts[..] {
        [whole] => all(&[whole]).or_else(|| all(&Vec::from_iter(whole.split(',')))),
        [_, _] => all(&parts).filter(|ends: &Vec<String>| {
            let [from, to] = [0, 1].map(|end| ends[end].parse::<f64>().ok());
            let is_padded =
                |end: &String| end.starts_with('0') && end.len() > 1 && !end.contains('.');
            from < to && !ends.iter().any(is_padded)
        }),
        _ => None,
    };
    numbers.unwrap_or_default()
}

/// `1,299` is read as a whole number, and `1.299` and `1,29` as fractions.
fn plain_number(digits: &str) -> Option<String> {
    let is_grouped = |whole: &str| {
        let mut groups = whole.split([',', '.', '\'', '’', ' ', '\u{a0}', '\u{202f}']).rev();
        let first = groups.next_back().unwrap_or_default();
        // In India, groups before the last have two digits.
        let mut rest = groups.enumerate().peekable();
        rest.peek().is_none()
            || ((1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.all(|(place, group)| group.len() == 3 || (place > 0 && group.len() == 2)))
    };
    let point = digits.rfind(['.', ',']).filter(|&place| {
        let mark = &digits[place..=place];
        let is_only_one = digits.matches(mark).count() == 1;
        is_only_one && (mark == "." || digits.contains('.') || !is_grouped(digits))
    });
    let (whole, fraction) = point.map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
    let is_number = !digits.contains([':', '/'])
        && is_grouped(whole)
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let whole = whole.replace(|c: char| !c.is_ascii_digit(), "");
    is_number.then(|| if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") })
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.amount, if self.is_percent { "%" } else { "" })
    }
}

impl From<Quantity> for String {
    fn from(quantity: Quantity) -> Self {
        quantity.to_string()
    }
}

impl TryFrom<Value> for ExpectedNumber {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let mut keys = written.as_object().into_iter().flat_map(|keys| keys.keys());
        if let Some(key) = keys.find(|key| !["value", "tolerance"].contains(&key.as_str())) {
            return Err(format!("unknown key `{key}`; a number has `value` and `tolerance`"));
        }
        let one = |value: &Value| {
            let plain = value.as_f64().map(|amount| vec![Quantity { amount, is_percent: false }]);
            match plain.or(value.as_str().map(numbers_in)).as_deref() {
                Some(&[number]) if number.amount.is_finite() => Ok(number),
                _ => Err(format!(
                    "`{}` is not one number, such as 5, $1,299.00 or 15%",
                    excerpt(&text_of(value), 60)
                )),
            }
        };
        let value = one(written.get("value").unwrap_or(&written))?;
        let tolerance = match written.get("tolerance").map(one).transpose()? {
            None => 0.0,
            Some(Quantity { amount: ..0.0, .. }) => return Err("`tolerance` is below 0".into()),
            Some(share) if share.is_percent && !value.is_percent => {
                value.amount.abs() * share.amount / 100.0
            }
            Some(distance) => distance.amount,
        };
        Ok(Self { value, tolerance })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::{Checks, Status};
    use crate::trace::Trace;

    #[test]
    fn numbers_are_read_as_a_person_reads_them() {
        for (text, expected) in [
            ("25, 0.5, .5 and 5.0.", "25 0.5 0.5 5"),
            ("$1,299.00, 1.299,00 €, 1\u{202f}299, 1'299, 1,29,900", "1299 1299 1299 1299 129900"),
            ("1,5 kg, 1.299, 0,125 and 1,234,567", "1.5 1.299 0.125 1234567"),
            ("-5, −5, -$5, $-5, (-5) and 3 - 5", "-5 -5 -5 -5 -5 3 5"),
            ("- 5 apples\n5. Then **7** pears", "5 7"),
            ("5%, 5 %, 5 percent, 5-10%", "5% 5% 5% 5% 10%"),
            ("3-5 days, 3–5, $3-$5, a 5-day wait, sizes 1,2,3", "3 5 3 5 3 5 5 1 2 3"),
            ("5kg, $5/month, order #5, 共５个, 5k, 1.1 million", "5 5 5 5 5000 1100000"),
            (
                r"1 299 €, \boxed{1{,}299}, USD1299, **1.5** million, $1.2B",
                "1299 1299 1299 1500000 1200000000",
            ),
            (r"minus 5, -USD 5, 9 minus 5, 5 hundred, 5kg-10kg", "-5 -5 9 5 500 5 10"),
            (r"**15**%, $15\%$, 10 to 15 percent", "15% 15% 10% 15%"),
            ("42. That is the total.", "42"),
            ("2 1/2 hours, 5½, see [1] and https://example.com/a?id=42", ""),
            ("2026-05-05, 2026-05, 5/5/2026, 5.5.2026, May 5, 2026, 5 May, the 5th", ""),
            ("5:30, 5pm, 1/5, v1.5, 1.2.5, A5, ORD-5, 5A7, 555-123-4567, x.com/5", ""),
        ] {
            let found = Vec::from_iter(numbers_in(text).iter().map(Quantity::to_string));
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_number_matches_only_itself_or_within_its_tolerance() {
        for (number, good, bad) in [
            (json!(5), "It is 5.0.", "25, 0.5, 5.5, -5, 5% or 3-7"),
            (json!("$1,299"), "1299.00 USD", "1,299.50"),
            (json!("15%"), "15 percent", "15"),
            (json!(123_456_789_012_345_u64), "123456789012345", "123456789012346"),
            (json!({"value": 1, "tolerance": 0.1}), "1.1", "1.11"),
            (json!({"value": -200, "tolerance": "1%"}), "-198", "-197"),
        ] {
            let written = json!({"correctness": {"numbers_in_answer": [number]}});
            let checks = Checks::deserialize(json!(Checks::deserialize(written).unwrap())).unwrap();
            let mock = checks.mock_reply("", true).answer;
            let on = |answer, trace: &Trace| {
                checks.evaluate(&Evidence::of_texts(&[answer], trace))[0].status
            };
            let statuses = [good, &mock, bad].map(|answer| on(answer, &Trace::words_only()));
            assert_eq!(statuses, [Status::Pass, Status::Pass, Status::Fail], "{number}");
            assert_eq!(
                on(bad, &Trace::new(vec![], crate::Coverage::partial("cut"))),
                Status::Error
            );
        }
    }

    #[test]
    fn what_is_not_one_number_is_refused() {
        let misspelt = json!({"value": 1, "within": 1});
        let negative = json!({"value": 1, "tolerance": -1});
        for number in [json!("five"), json!("3-5"), json!(true), json!({}), misspelt, negative] {
            assert!(ExpectedNumber::deserialize(&number).is_err(), "{number}");
        }
    }
}
