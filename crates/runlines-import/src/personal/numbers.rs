//! Finding card numbers, IBANs, national id numbers and phone numbers, in one pass over the digits.

use std::collections::HashMap;
use std::ops::Range;

use super::phones::Phones;
use super::{Found, Kind, cues};

const FEWEST_DIGITS: usize = 7;
const MOST_DIGITS: usize = 19;
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{2009}', '\u{202f}'];
const DASHES: [char; 4] = ['-', '\u{2010}', '\u{2011}', '\u{2013}'];

#[derive(Default)]
pub(super) struct Numbers {
    /// The values that were found elsewhere in the conversation.
    pub(super) known: HashMap<String, Kind>,
    phones: Phones,
}

/// Groups of digits in a row that could be one number.
pub(super) struct Candidate<'a> {
    pub(super) before: &'a str,
    pub(super) written: &'a str,
    pub(super) after: &'a str,
    pub(super) digits: String,
    /// The number of digits in each group.
    pub(super) groups: Vec<usize>,
}

impl Numbers {
    pub(super) fn find(&mut self, text: &str, field: &str, found: &mut Vec<Found>) {
        let mut done = 0;
        while let Some(skipped) = text.as_bytes()[done..].iter().position(u8::is_ascii_digit) {
            let start = done + skipped;
            let number = with_letters(text, start).or_else(|| self.digits_at(text, start, field));
            done =
                number.as_ref().map_or_else(|| end_of_digits(text, start), |number| number.at.end);
            found.extend(number);
        }
    }

    fn digits_at(&mut self, text: &str, start: usize, field: &str) -> Option<Found> {
        let before = &text[..start];
        let goes_on = before.strip_suffix(['.', '-']).is_some_and(|rest| rest.ends_with(is_digit));
        let candidates = if goes_on { Vec::new() } else { candidates(text, start) };
        candidates.first()?;
        let cue = cues::before(before).or_else(|| cues::field(field));
        if !starts_a_word(before) && cues::before(before).is_none() {
            return None;
        }
        let found = |kind, candidate: &Candidate<'_>, value: &str| {
            let opening = before.len() - before.trim_end_matches(['+', '(']).len();
            Found {
                kind,
                at: start - opening..start + candidate.written.len(),
                value: value.into(),
            }
        };
        // A card's security code may follow it after a space.
        let usual = candidates.iter().filter(|candidate| candidate.digits.len() == 16);
        if let Some(card) = usual.chain(&candidates).find(|candidate| is_card(candidate, cue)) {
            return Some(found(Kind::Card, card, &card.digits));
        }
        if let Some(id) = candidates.iter().find(|candidate| is_national_id(candidate, cue)) {
            return Some(found(Kind::NationalId, id, &id.digits));
        }
        for candidate in &candidates {
            // A phone number may have its country's code in one place only.
            let ends = (0..=5).filter_map(|skip| Some((skip, candidate.digits.get(skip..)?)));
            let mut known = ends.filter_map(|(skip, end)| Some((skip, end, *self.known.get(end)?)));
            if let Some((_, value, kind)) =
                known.find(|(skip, _, kind)| *skip == 0 || *kind == Kind::Phone)
            {
                return Some(found(kind, candidate, value));
            }
        }
        let (phone, national) = self.phones.among(&candidates, cue == Some(Kind::Phone))?;
        Some(found(Kind::Phone, phone, national))
    }
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn end_of_digits(text: &str, start: usize) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

fn starts_a_word(before: &str) -> bool {
    !before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape))
}

/// All that start at `start` and end where a number can, the longest first.
fn candidates(text: &str, start: usize) -> Vec<Candidate<'_>> {
    let (mut candidates, mut groups, mut next) = (Vec::new(), Vec::new(), start);
    loop {
        let end = end_of_digits(text, next);
        groups.push(end - next);
        let (count, after) = (groups.iter().sum::<usize>(), &text[end..]);
        if count > MOST_DIGITS {
            break;
        }
        let goes_on =
            after.strip_prefix(['.', '-', ':']).is_some_and(|rest| rest.starts_with(is_digit));
        let has_extension = after.strip_prefix('x').is_some_and(|rest| rest.starts_with(is_digit));
        let is_in_word = after.starts_with(|c: char| c.is_ascii_alphabetic()) && !has_extension;
        if count >= FEWEST_DIGITS && !goes_on && !is_in_word {
            let (before, written) = (&text[..start], &text[start..end]);
            let digits = written.chars().filter(char::is_ascii_digit).collect();
            candidates.push(Candidate { before, written, after, digits, groups: groups.clone() });
        }
        let gap = after
            .chars()
            .take(3)
            .take_while(|c| SPACES.contains(c) || DASHES.contains(c) || ".()/".contains(*c));
        next = end + gap.map(char::len_utf8).sum::<usize>();
        if !text[next..].starts_with(is_digit) || text[end..next].starts_with(". ") {
            break;
        }
    }
    candidates.reverse();
    candidates
}

pub(super) fn passes_luhn(digits: &str) -> bool {
    let values = digits.bytes().rev().map(|digit| u32::from(digit - b'0'));
    let weighted = values.zip([1, 2].into_iter().cycle()).map(|(value, weight)| value * weight);
    weighted.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}

/// One number in ten passes Luhn's check, so its start and length must be a card scheme's too.
fn is_card(candidate: &Candidate<'_>, cue: Option<Kind>) -> bool {
    let Candidate { before, digits, groups, .. } = candidate;
    let starts: &[&str] = match digits.len() {
        12 if !before.ends_with('-') => &["50", "56", "57", "58", "6", "06"],
        13 => &["4", "5", "6"],
        14 => &["3", "5", "6"],
        15 => &["3", "5", "6", "1800", "2131"],
        16 => &["22", "23", "24", "25", "26", "27", "3", "4", "5", "6", "81", "82", "9792"],
        17..=19 => &["22", "35", "4", "5", "6"],
        _ => return false,
    };
    let is_laid_out = groups.len() == 1 || (groups[0] >= 4 && groups[1] >= 4);
    let is_valid = starts.iter().any(|start| digits.starts_with(start)) && passes_luhn(digits);
    // A mistyped card number gives away the real one.
    is_laid_out && !before.ends_with('+') && (is_valid || cue == Some(Kind::Card))
}

fn is_national_id(candidate: &Candidate<'_>, cue: Option<Kind>) -> bool {
    let Candidate { before, written, groups, .. } = candidate;
    let is_alone = !before.ends_with(['+', '-'])
        && !before.trim_end_matches(SPACES).ends_with(|c| is_digit(c) || c == ')');
    let is_followed = candidate.after.trim_start_matches(SPACES).starts_with(is_digit);
    match groups[..] {
        _ if cue == Some(Kind::NationalId) => {
            !is_date(candidate) && (groups[..] == [3, 2, 4] || !groups.starts_with(&[3, 2, 4]))
        }
        _ if cue == Some(Kind::Phone) => false,
        // The United States' social security number, and Brazil's CPF.
        [3, 2, 4] => {
            (written.contains(DASHES) && !before.ends_with(['+', '-']))
                || (is_alone && !is_followed && !written.contains(['.', '/']))
        }
        [3, 3, 3, 2] => written.contains('.') && written.contains('-'),
        _ => false,
    }
}

pub(super) fn is_date(candidate: &Candidate<'_>) -> bool {
    let is_year =
        |at: usize| ["19", "20"].iter().any(|century| candidate.digits[at..].starts_with(century));
    match candidate.groups[..] {
        [4, 1..=2, 1..=2, ..] => is_year(0),
        [day @ 1..=2, month @ 1..=2, 4, ..] => is_year(day + month),
        _ => false,
    }
}

/// An IBAN, a British national insurance number or a Spanish DNI whose first digit is at `start`.
fn with_letters(text: &str, start: usize) -> Option<Found> {
    let before = text[..start].strip_suffix(' ').unwrap_or(&text[..start]);
    let letters = before.len().checked_sub(2).filter(|at| {
        before.as_bytes()[*at..].iter().all(u8::is_ascii_alphabetic)
            && starts_a_word(&before[..*at])
    });
    let lettered = letters.and_then(|from| {
        ends_of_words(text, from).find_map(|(at, length)| {
            let found = || Found::new(Kind::Iban, text, at.clone());
            match length {
                9 => Some(Found { kind: Kind::NationalId, ..found() })
                    .filter(|id| is_nino(&id.value, &text[at.clone()])),
                15.. => Some(found()).filter(|iban| is_iban(&iban.value)),
                _ => None,
            }
        })
    });
    lettered.or_else(|| {
        let digits =
            Some(&text[start..end_of_digits(text, start)]).filter(|digits| digits.len() == 8)?;
        let (at, _) = ends_of_words(text, start)
            .find(|(at, length)| *length == 9 && !text[at.clone()].contains(' '))?;
        let letter = b"TRWAGMYFPDXBNJZSQVHLCKE"[digits.parse::<usize>().ok()? % 23];
        let is_dni = starts_a_word(&text[..start]) && text.as_bytes()[at.end - 1] == letter;
        is_dni.then(|| Found::new(Kind::NationalId, text, at))
    })
}

/// Each stretch from `from` to the end of a word, with its count of letters and digits, as far as
/// single spaces and dashes join the words.
fn ends_of_words(text: &str, from: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let near = &text[from..text.floor_char_boundary(from + 64)];
    let words = near.split_inclusive(|c: char| !c.is_ascii_alphanumeric());
    words.scan((from, 0, true), move |(start, count, is_joined), piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        (*is_joined && !word.is_empty()).then_some(())?;
        let at = from..*start + word.len();
        (*start, *count) = (*start + piece.len(), *count + word.len());
        *is_joined = piece.ends_with(SPACES) || piece.ends_with(DASHES);
        Some((at, *count))
    })
}

pub(super) fn is_iban(value: &str) -> bool {
    value.to_ascii_uppercase().parse::<iban::Iban>().is_ok()
}

fn is_nino(value: &str, written: &str) -> bool {
    let (letters, rest) = value.split_at(2);
    // Not `to 123456 a`.
    let is_one_word = !written.contains(char::is_lowercase) || written.len() == value.len();
    is_one_word
        && !letters.contains(['d', 'f', 'i', 'q', 'u', 'v'])
        && rest[..6].chars().all(is_digit)
        && rest.ends_with(['a', 'b', 'c', 'd'])
}
