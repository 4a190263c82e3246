//! The value that stands in for a real one. It follows from a keyed hash of the real one.

use std::collections::{BTreeMap, HashMap};

use ring::hmac;

use super::numbers::{is_iban, passes_luhn};
use super::{Found, Kind};

/// A short value may have no free stand-in left.
const MOST_TRIES: u8 = 64;

pub(super) struct MadeUp {
    key: hmac::Key,
    /// For each kind, the hash of each stand-in that was given, with that of its real value.
    given: BTreeMap<Kind, HashMap<u64, u64>>,
}

impl MadeUp {
    pub(super) fn new(key: &str) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), given: BTreeMap::new() }
    }

    pub(super) fn counts(&self) -> impl Iterator<Item = (Kind, usize)> {
        self.given.iter().map(|(kind, given)| (*kind, given.len()))
    }

    /// The stand-in for `found`, laid out as the real value is `written`.
    pub(super) fn text(&mut self, found: &Found, written: &str) -> String {
        match found.kind {
            Kind::Email => {
                let address = self.value(Kind::Email, &found.value);
                let address =
                    if written.contains('@') { address } else { address.replace('@', "%40") };
                if written.contains(char::is_lowercase) { address } else { address.to_uppercase() }
            }
            // Word by word, so that a first name matches the full name.
            Kind::Other if !written.contains(char::is_numeric) => {
                let words =
                    written.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
                let words = words.map(|word| Found::new(Kind::Other, word, 0..word.len()).value);
                laid_out(
                    &words.map(|word| self.value(Kind::Other, &word)).collect::<String>(),
                    written,
                )
            }
            kind => laid_out(&self.value(kind, &found.value), written),
        }
    }

    /// If another value of this import has the same stand-in, the next one is taken.
    fn value(&mut self, kind: Kind, real: &str) -> String {
        let key = &self.key;
        let hash = |text: &str| Draws::new(key, text, u8::MAX).next();
        let given = self.given.entry(kind).or_default();
        let (real_hash, mut made_up) = (hash(real), String::new());
        for attempt in 0..MOST_TRIES {
            made_up = shaped(kind, real, &mut Draws::new(key, real, attempt));
            if made_up != real && *given.entry(hash(&made_up)).or_insert(real_hash) == real_hash {
                break;
            }
        }
        made_up
    }
}

/// Random numbers that follow from the key and a value.
struct Draws<'a> {
    key: &'a hmac::Key,
    state: hmac::Tag,
}

impl<'a> Draws<'a> {
    fn new(key: &'a hmac::Key, value: &str, attempt: u8) -> Self {
        Self { key, state: hmac::sign(key, &[&[attempt][..], value.as_bytes()].concat()) }
    }

    fn next(&mut self) -> u64 {
        self.state = hmac::sign(self.key, self.state.as_ref());
        self.state.as_ref()[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
    }

    /// Fills in `#` with a digit, `+` with one that is not zero, and `?` with a letter.
    fn fill(&mut self, template: &str) -> String {
        let mut draw = |first: u8, count: u64| char::from(first + (self.next() % count) as u8);
        let filled = template.chars().map(|c| match c {
            '#' => draw(b'0', 10),
            '+' => draw(b'1', 9),
            '?' => draw(b'a', 26),
            fixed => fixed,
        });
        filled.collect()
    }
}

/// A value like `real`, from a range that is given to nobody where its kind has one.
fn shaped(kind: Kind, real: &str, draws: &mut Draws<'_>) -> String {
    let classes: String = real.chars().map(|c| if c.is_numeric() { '#' } else { '?' }).collect();
    let starting =
        |start: &str| format!("{start}{}", classes.get(start.len()..).unwrap_or_default());
    match kind {
        Kind::Email => draws.fill("????????????@example.com"),
        // No exchange in North America starts with 1, and no number in Britain with 4.
        Kind::Phone if real.len() == 10 => draws.fill("4##1######"),
        Kind::Phone => draws.fill(&starting(if real.len() <= 8 { "1" } else { "10" })),
        Kind::Card => {
            let test_range = match real.as_bytes()[0] {
                b'3' => "378282",
                b'2' | b'5' => "555555",
                b'6' => "601111",
                _ => "400000",
            };
            let body = draws.fill(&starting(test_range)[..real.len() - 1]);
            let mut numbers = (0..10).map(|check| format!("{body}{check}"));
            numbers.find(|number| passes_luhn(number) == passes_luhn(real)).unwrap_or(body)
        }
        Kind::Iban => {
            let bank = classes[4..8].replace('#', "9").replace('?', "z");
            let account = draws.fill(&(bank + &classes[8..]));
            let mut numbers = (2..99).map(|check| format!("{}{check:02}{account}", &real[..2]));
            numbers.find(|number| is_iban(number)).unwrap_or(account)
        }
        // Neither a social security number nor a taxpayer's number.
        Kind::NationalId if classes == "#########" => draws.fill("9##0#####"),
        Kind::NationalId if classes.starts_with('?') => draws.fill("qq######c"),
        Kind::NationalId => draws.fill(&starting("99")),
        Kind::Other if classes == "########" && is_a_date(real) => {
            let (year, month, day) =
                (1940 + draws.next() % 60, 1 + draws.next() % 12, 1 + draws.next() % 28);
            format!("{year}{month:02}{day:02}")
        }
        // A JSON number stays one.
        Kind::Other if classes.starts_with('#') => draws.fill(&starting("+")),
        Kind::Other => draws.fill(&classes),
    }
}

fn is_a_date(digits: &str) -> bool {
    digits.parse::<jiff::civil::Date>().is_ok_and(|date| (1900..2100).contains(&date.year()))
}

/// `written`, with `value` in place of its last letters and digits, in their letter case.
fn laid_out(value: &str, written: &str) -> String {
    let mut new = value.chars().rev();
    let reversed = written.chars().rev().map(|old| {
        match old.is_alphanumeric().then(|| new.next()).flatten() {
            Some(new) if old.is_uppercase() => new.to_ascii_uppercase(),
            new => new.unwrap_or(old),
        }
    });
    reversed.collect::<Vec<_>>().into_iter().rev().collect()
}
