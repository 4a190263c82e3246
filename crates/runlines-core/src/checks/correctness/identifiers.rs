//! Finding ids, email addresses, links and phone numbers in a reply, and again in its sources.

use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

#[derive(Debug, PartialEq)]
pub(super) struct Identifier {
    pub kind: Kind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Id,
    /// As in "the card ending in 4242".
    EndOfId,
    Email,
    Link,
    Phone,
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Id | Self::EndOfId => "id",
            Self::Email => "email address",
            Self::Link => "link",
            Self::Phone => "phone number",
        }
    }
}

/// A name with no scheme and no `www.` is a link only with one of these, since `notes.md` is none.
const DOMAINS: [&str; 7] = ["com", "org", "net", "io", "gov", "edu", "example"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is a constant")
}

/// An IBAN or a card number in groups, a phone number, or else a word
/// with the marks that can be inside an id or an amount.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?P<grouped> (?:[A-Z]{2}[0-9]{2}|[0-9]{4})(?:\ [0-9A-Z]{4}){3,7}(?:\ [0-9]{1,3})? (?-u:\b) )
        | (?P<phone> (?: \+[0-9](?:[-.\ ]?\(?[0-9]\)?){7,14}
                     | (?:1[-.\ ])?(?:\([0-9]{3}\)\ ?|[0-9]{3}[-.])[0-9]{3}[-.\ ][0-9]{4}
                     | \(?0[0-9]{2,4}\)?\ [0-9]{3,4}\ ?[0-9]{3,4} ) (?-u:\b) )
        | [A-Za-z0-9]+ (?: [-_][A-Za-z0-9]+ | [.,:][0-9][A-Za-z0-9]* )*",
    )
});

/// Dates, times, amounts, ranges, counts such as `24-hour`, and the names of standards.
static NO_ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) [.,:]
        | ^(?:[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9]+Z?)?|[0-9]{1,2}-(?:[0-9]{1,2}|[A-Za-z]{3})-[0-9]{2,4})$
        | ^(?:[0-9]{1,3}(?:-|-to-|-for-|-in-|x)[0-9]{1,4}|(?:19|20)[0-9]{2}-(?:19|20)?[0-9]{2})(?:-?[a-z]+)*$
        | ^[0-9]{1,4}(?:-?[a-z]+)+$ | ^[0-9]{1,3}(?:-[A-Z]?[a-z]+)+$ | ^(?:[A-Z]?[a-z]+-)+[0-9]{1,2}(?:-[a-z]+)*$
        | ^(?i:[0-9]{1,4}(?:[ap]m|[kmgt]b|[kmg]?hz|mah|usd|eur|gbp)(?:-[0-9]{1,2}[ap]m)?|[0-9]{1,2}h[0-9]{1,2}m(?:in)?)$
        | ^(?:USD|EUR|GBP)[0-9]+$ | ^[0-9]{1,2}[A-Z][a-z]{2}(?:19|20)[0-9]{2}$
        | ^[a-z]?[A-Z][a-z]{3,}[0-9]{1,2}$ | ^[0-9]{1,2}[A-Z][a-z]{2,}$ | ^(?:[QH][1-4]|FY)-?(?:20)?[0-9]{2}$
        | ^(?i:mid|pre|post|early|late|covid|utf|sha|aes|iso|rfc|base|oauth|html|python|gpt|usb|utc|gmt|ipv)-?[0-9]{1,5}[a-z]?$",
    )
});

/// The words before something that is an id by its place, though not by its form.
static NAMES_AN_ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:#|(?:\b|_)(?:id|number|no\.|code|ref|reference|order|ticket|case|invoice|account|booking|reservation|confirmation|tracking)s?(?: (?:is|was|are))?)[\s:*_`'\x22(#|]*(?:[0-9]+(?:,|,? and|,? or) #?)*$",
    )
});
static NAMES_AN_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:ending|ends) (?:in|with)[\s:*_`]*$"));
static NAMES_AN_EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(?:e\.g\.|for example|looks? like|the format)[\s,:*_`'\x22“#]*$")
});
/// A word in capitals, such as a status, that is no code.
static SPOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:UN)?(?:[BCDFGHJ-NP-TVWZ]?|KN|[BCFGPS]L|[BCDFGPTW]R|[CSTWP]H|S[CKMNPTW]|STR|QU)(?:[AEIOUY]{1,2}(?:[BCDFGK-NPR-TVWXZ]|[LNRS][BCDFGKMNPSTV]|CT|CK|CC|LL|[CST]H|PP|PT|PD|TT|FF|RR|MP|XP|MB|QU|WN)[LR]?)+[AEIOUY]{0,2}S?$",
    )
});

pub(super) fn identifiers_in(text: &str) -> Vec<Identifier> {
    let text = text.replace("\\_", "_").replace(['\u{2010}', '\u{2011}'], "-");
    let text = text.replace(['\u{a0}', '\u{202f}'], " ");
    let mut found = Vec::new();
    let mut add = |kind, start: usize, written: &str| {
        if !NAMES_AN_EXAMPLE.is_match(before(&text, start)) {
            found.push(Identifier { kind, text: written.into() });
        }
    };
    for span in LinkFinder::new().url_must_have_scheme(false).spans(&text) {
        let marks = ['*', '_', '`', '\''];
        let written = span.as_str().trim_matches(marks);
        match span.kind() {
            Some(LinkKind::Email) => add(Kind::Email, span.start(), written),
            Some(LinkKind::Url) if is_link(written) => add(Kind::Link, span.start(), written),
            _ => {
                for parts in CANDIDATE.captures_iter(span.as_str()) {
                    let Some(word) = parts.get(0) else { continue };
                    let (start, end) = (span.start() + word.start(), span.start() + word.end());
                    let by_form = parts
                        .name("phone")
                        .map(|_| Kind::Phone)
                        .or(parts.name("grouped").map(|_| Kind::Id));
                    let kind = by_form
                        .or_else(|| id_kind(before(&text, start), word.as_str(), &text[end..]));
                    kind.into_iter().for_each(|kind| add(kind, start, word.as_str()));
                }
            }
        }
    }
    found
}

fn before(text: &str, start: usize) -> &str {
    &text[text.floor_char_boundary(start.saturating_sub(40))..start]
}

fn is_link(text: &str) -> bool {
    let host = text.split(['/', '?', '#', ':']).next().unwrap_or_default();
    text.contains("://")
        || text.starts_with("www.")
        || host.rsplit_once('.').is_some_and(|(_, domain)| DOMAINS.contains(&domain))
}

fn id_kind(before: &str, word: &str, after: &str) -> Option<Kind> {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let letters = word.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_named = || NAMES_AN_ID.is_match(before);
    let is_amount = || {
        let next = after.trim_start().to_lowercase();
        before.trim_end().ends_with(['$', '€', '£', '¥', '₹'])
            || ["%", "€", "円", "元", "usd", "eur", "dollars", "points", "miles"]
                .iter()
                .any(|unit| next.starts_with(unit))
    };
    let is_id = match (digits, letters) {
        (0, 6..=12) if word.bytes().all(|byte| byte.is_ascii_uppercase()) => {
            let mut consonants = word.split(['A', 'E', 'I', 'O', 'U', 'Y']);
            (is_named() && !SPOKEN.is_match(word)) || consonants.any(|run| run.len() >= 5)
        }
        (0, _) => false,
        (4.., 0) if NAMES_AN_END.is_match(before) => return Some(Kind::EndOfId),
        _ if NO_ID.is_match(word) => false,
        (_, 0) => {
            !is_amount()
                && ((digits >= 7 && !word.ends_with("00000")) || (digits >= 4 && is_named()))
        }
        _ => digits + letters >= 5,
    };
    is_id.then_some(Kind::Id)
}

/// All that the agent was told, without letter case and punctuation.
#[derive(Default)]
pub(super) struct Sources {
    lowered: String,
    /// Only the letters and digits.
    compact: String,
    /// The places in `compact` where a word or a run of digits begins or ends, in order.
    edges: Vec<usize>,
}

impl Sources {
    pub(super) fn add(&mut self, text: &str) {
        // Tool results are often JSON inside text.
        let text = ["\\n", "\\t", "\\r"]
            .iter()
            .fold(text.to_lowercase(), |text, escape| text.replace(escape, " "))
            .replace("\\/", "/");
        let mut last = ' ';
        for (at, c) in text.char_indices().chain([(text.len(), '\n')]) {
            // The digits of `10.42`, `10:42` and `[10,42]` are not the id `1042`.
            let decimals = || text[at + 1..].chars().take_while(char::is_ascii_digit).count();
            if last.is_ascii_digit() && (",:".contains(c) || (c == '.' && decimals() <= 2)) {
                self.edges.push(self.compact.len());
                self.compact.push(c);
            }
            if !c.is_ascii_alphanumeric() || c.is_ascii_digit() != last.is_ascii_digit() {
                self.edges.push(self.compact.len());
            }
            self.compact.extend(Some(c).filter(char::is_ascii_alphanumeric));
            last = c;
        }
        self.lowered.extend([" ", &text, " "]);
    }

    pub(super) fn contain(&self, Identifier { kind, text }: &Identifier) -> bool {
        let text = text.to_lowercase();
        match kind {
            Kind::Email => self.lowered.match_indices(&text).any(|(start, _)| {
                let before = self.lowered[..start].trim_end_matches(['.', '_', '-', '+']);
                let after = self.lowered[start + text.len()..].trim_start_matches(['.', '-']);
                let is_inner = |c: char| c.is_ascii_alphanumeric();
                !before.ends_with(is_inner) && !after.starts_with(is_inner)
            }),
            Kind::Link => {
                let address = text.split_once("://").map_or(&*text, |(_, rest)| rest);
                let address = address.trim_start_matches("www.").trim_end_matches('/');
                let is_inner = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
                self.lowered.match_indices(address).any(|(start, _)| {
                    !self.lowered[..start].ends_with(is_inner)
                        && !self.lowered[start + address.len()..].starts_with(is_inner)
                })
            }
            // One side may have a country code or a leading zero that the other lacks.
            Kind::Phone => {
                let digits = compact(&text);
                let most = if text.starts_with('+') {
                    3
                } else {
                    usize::from(digits.starts_with(['0', '1']))
                };
                (0..=most).any(|dropped| self.has(&digits[dropped..], false))
            }
            Kind::EndOfId => self.has(&compact(&text), false),
            Kind::Id => self.has(&compact(&text), true),
        }
    }

    /// `1042` is in `ORD-1042`, and not in `10423`.
    fn has(&self, wanted: &str, must_start_at_edge: bool) -> bool {
        let is_edge = |place: usize| place == 0 || self.edges.binary_search(&place).is_ok();
        let mut from = 0;
        while let Some(start) = self.compact.get(from..).and_then(|rest| rest.find(wanted)) {
            let start = from + start;
            if (is_edge(start) || !must_start_at_edge) && is_edge(start + wanted.len()) {
                return true;
            }
            from = start + 1;
        }
        false
    }
}

fn compact(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}
