//! Telling phone numbers from other numbers.

use std::collections::HashMap;

use phonenumber::country::Id;
use phonenumber::metadata::DATABASE;

use super::cues::is_phone_label;
use super::numbers::{Candidate, is_date};

/// Tried for a number that starts with a zero. Between them they cover most such layouts.
const COUNTRIES: [Id; 6] = [Id::GB, Id::FR, Id::DE, Id::IN, Id::JP, Id::AU];
const MOST_REMEMBERED: usize = 10_000;

/// Remembers the library's answers, since it is slow.
#[derive(Default)]
pub(super) struct Phones(HashMap<String, bool>);

impl Phones {
    /// The one that is a phone number, and its digits after the country's code and a zero.
    /// `is_announced` if the words before it say that it is one.
    pub(super) fn among<'a, 't>(
        &mut self,
        candidates: &'a [Candidate<'t>],
        is_announced: bool,
    ) -> Option<(&'a Candidate<'t>, &'a str)> {
        let possible = || {
            candidates.iter().filter(|candidate| {
                let is_amount =
                    matches!(candidate.groups[..], [_, 1..=2]) && candidate.written.contains('.');
                candidate.digits.len() <= 17
                    && !is_amount
                    && (has_plus(candidate) || !is_date(candidate))
            })
        };
        let is_long_international = |c: &Candidate<'_>| has_plus(c) && c.digits.len() >= 11;
        let phone = possible().find(|candidate| self.is_evident(candidate)).or_else(|| {
            possible().find(|c| is_announced || is_long_international(c) || is_phone_label(c.after))
        })?;
        Some((phone, self.national_part(phone))).filter(|(_, national)| national.len() >= 6)
    }

    /// Whether its layout alone shows it. Bare digits never do: they are as likely an order's number.
    fn is_evident(&mut self, candidate: &Candidate<'_>) -> bool {
        let Candidate { before, written, digits, groups, .. } = candidate;
        let is_in_code = before
            .strip_suffix(['-', '#'])
            .is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
        let is_american = matches!(groups[..], [3, 3, 4])
            || (groups[..] == [1, 3, 3, 4] && digits.starts_with('1'));
        match digits.strip_prefix("00") {
            _ if has_plus(candidate) => self.is_valid(format!("+{digits}")),
            _ if groups.len() == 1 || is_in_code => false,
            Some(international) => self.is_valid(format!("+{international}")),
            None if is_american && written.contains(['-', '.', ')']) => true,
            None if is_american && !digits.starts_with('0') => {
                self.is_valid(format!("+1{}", &digits[digits.len() - 10..]))
            }
            None => {
                digits.starts_with('0')
                    && groups[0] > 1
                    && (10..=12).contains(&digits.len())
                    && self.is_valid(digits.clone())
            }
        }
    }

    fn national_part<'a>(&mut self, candidate: &'a Candidate<'_>) -> &'a str {
        let digits = candidate.digits.as_str();
        let international = digits.strip_prefix("00").unwrap_or(digits);
        let is_international = has_plus(candidate)
            || international.len() < digits.len()
            || candidate.groups[..] == [1, 3, 3, 4]
            || (digits.len() > 10
                && !digits.starts_with('0')
                && self.is_valid(format!("+{digits}")));
        let is_code = |length: &usize| {
            international[..*length]
                .parse()
                .is_ok_and(|code: u16| DATABASE.by_code(&code).is_some())
        };
        let code = if is_international { (1..=3).find(is_code) } else { None };
        international[code.unwrap_or(0)..].trim_start_matches('0')
    }

    fn is_valid(&mut self, number: String) -> bool {
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        *self.0.entry(number).or_insert_with_key(|number| {
            let is_valid =
                |country| phonenumber::parse(country, number).is_ok_and(|number| number.is_valid());
            if number.starts_with('+') {
                is_valid(None)
            } else {
                COUNTRIES.into_iter().map(Some).any(is_valid)
            }
        })
    }
}

/// Not the sign in `3+4`, or in a time zone.
fn has_plus(candidate: &Candidate<'_>) -> bool {
    let before = candidate.before.trim_end_matches('(').strip_suffix('+');
    before.is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_digit()))
}
