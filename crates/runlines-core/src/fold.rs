//! Comparing text as a reader does, whatever its letter case and typography.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use fancy_regex::Regex;
use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

/// `text` in one letter case and Unicode form, with plain quotes and hyphens, single spaces and
/// no invisible characters.
pub fn fold(text: &str) -> String {
    let folded = decomposed(text);
    // Composed again, so that "cafe" is not a part of "café".
    let composed = ComposingNormalizer::new_nfc().normalize(&folded);
    let mut spaced = String::with_capacity(composed.len());
    for c in composed.chars().filter(|c| c.is_whitespace() || !c.is_control()) {
        if !c.is_whitespace() {
            spaced.push(c);
        } else if !spaced.ends_with(' ') {
            spaced.push(' ');
        }
    }
    spaced
}

/// What a quotation must keep of `text`: it may also drop spaces, quotation marks and Markdown.
pub fn fold_quotation(text: &str) -> String {
    let mut folded = decomposed(text);
    folded.retain(|c| !c.is_whitespace() && !c.is_control() && !"\"'*_~`\\".contains(c));
    folded
}

fn decomposed(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(text.len());
    text.chars().for_each(|c| push_plain(c, &mut plain));
    let nfkd = DecomposingNormalizer::new_nfkd();
    let folded = CaseMapper::new().fold_string(&nfkd.normalize(&plain)).into_owned();
    // The Turkish İ folds to an i with a second dot.
    nfkd.normalize(&folded).replace("i\u{307}", "i")
}

fn push_plain(c: char, plain: &mut String) {
    match c {
        _ if c.is_ascii() => plain.push(c),
        '‘' | '’' | '‚' | '‛' | '‹' | '›' | 'ʼ' | 'ʻ' | '′' | '´' => {
            plain.push('\'')
        }
        '“' | '”' | '„' | '‟' | '«' | '»' | '″' | '「' | '」' | '『' | '』' => {
            plain.push('"')
        }
        // A long dash parts words where a hyphen joins them: "ask—now" does not contain "sk-".
        '—' | '―' | '⸺' | '⸻' | '﹘' => plain.push_str(" - "),
        // Turkish writes ı as I in capitals.
        'ı' => plain.push('i'),
        '™' | '℠' => plain.extend([' ', c]),
        '−' | '⁃' | '⁻' | '₋' => plain.push('-'),
        _ if CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c) => {}
        _ => match CodePointMapData::<GeneralCategory>::new().get(c) {
            GeneralCategory::DashPunctuation => plain.push('-'),
            // 10² is not 102, and 1½ does not contain 11.
            GeneralCategory::OtherNumber if plain.ends_with(|c: char| c.is_ascii_digit()) => {
                plain.extend([' ', c]);
            }
            _ => plain.push(c),
        },
    }
}

/// A text in which terms are looked up.
pub struct FoldedText<'a> {
    written: &'a str,
    folded: String,
    without_emphasis: OnceCell<String>,
}

impl<'a> FoldedText<'a> {
    pub fn new(written: &'a str) -> Self {
        Self { written, folded: fold(written), without_emphasis: OnceCell::new() }
    }

    /// The term keeps its own `*` and `_`, so `__init__` is not found in "initial".
    pub fn contains(&self, term: &str) -> bool {
        let wanted = fold(term);
        let is_about_typography =
            !term.contains(char::is_alphanumeric) && wanted != term.replace('\u{fe0f}', "");
        if is_about_typography || wanted.trim().is_empty() {
            return self.written.contains(term);
        }
        self.folded.contains(&wanted)
            || self.without_emphasis.get_or_init(|| plain(self.written)).contains(&wanted)
    }
}

/// `text` folded, and without Markdown's emphasis.
pub fn plain(text: &str) -> String {
    without_emphasis(&fold(&without_markup(text)))
}

/// Drops the addresses of links, the marks of block quotes, and HTML's tags of emphasis.
fn without_markup(text: &str) -> Cow<'_, str> {
    const MARKUP: &str = r"(?mi)\[([^\[\]]*)\]\([^()\s]*\)|^[ >]*>|</?(?:b|i|u|em|strong|code)>";
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(MARKUP).ok());
    let pattern = text.contains(['[', '>']).then(|| PATTERN.as_ref()).flatten();
    pattern.map_or(Cow::Borrowed(text), |pattern| pattern.replace_all(text, "$1"))
}

/// Drops Markdown's escapes, and the marks of emphasis and code that come in pairs.
fn without_emphasis(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let mut dropped = vec![false; chars.len()];
    let mut open = HashMap::<char, Vec<usize>>::new();
    let last_backtick = chars.iter().rposition(|c| *c == '`');
    let (mut start, mut in_code) = (0, false);
    while let Some(&mark) = chars.get(start) {
        let mut end = start + chars[start..].iter().take_while(|c| **c == mark).count();
        let (before, after) =
            (chars[..start].last().unwrap_or(&' '), chars.get(end).unwrap_or(&' '));
        match mark {
            '`' if in_code || last_backtick.is_some_and(|last| last >= end) => {
                dropped[start..end].fill(true);
                in_code = !in_code;
            }
            _ if in_code => {}
            '\\' if after.is_ascii_punctuation() => {
                dropped[end - 1] = true;
                end += 1;
            }
            // Neither `snake_case` nor `2*3*4` has emphasis.
            '_' if before.is_alphanumeric() && after.is_alphanumeric() => {}
            '*' | '~' if before.is_numeric() && after.is_numeric() => {}
            '*' | '_' | '~' => {
                let open = open.entry(mark).or_default();
                for place in start..end {
                    match open.pop_if(|opener| *before != ' ' && *opener < start) {
                        Some(opener) => (dropped[opener], dropped[place]) = (true, true),
                        None if *after != ' ' => open.push(place),
                        None => {}
                    }
                }
            }
            _ => {}
        }
        start = end;
    }
    let kept = chars.iter().zip(dropped).filter(|(_, dropped)| !dropped).map(|(c, _)| *c);
    let mut kept: Vec<char> = kept.collect();
    kept.dedup_by(|a, b| *a == ' ' && *b == ' ');
    kept.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_found_in_any_typography() {
        for (text, term) in [
            ("ΟΔΟΣΤΡΩΜΑ", "ΟΔΟΣ"),
            ("HAUPTSTRASSE 5", "Hauptstraße"),
            ("İSTANBUL", "istanbul"),
            ("YASAKTIR", "yasaktır"),
            ("a [full](https://x.example) <b>refund</b>", "full refund"),
            ("> a full\n> refund", "full refund"),
            ("I ❤ it", "❤\u{fe0f}"),
            ("I can’t", "can't"),
            ("I can't", "can’t"),
            ("say “no”", "say \"no\""),
            ("a full\u{a0}refund", "full refund"),
            ("a full \r\n  refund", "full refund"),
            ("30\u{2011}day", "30-day"),
            ("it is −5", "-5"),
            ("yes—no", "yes - no"),
            ("cafe\u{301}", "CAFÉ"),
            ("ｒｅｆｕｎｄ, o\u{fb03}ce", "refund, office"),
            ("re\u{ad}fu\u{200b}nd\u{2060}ed", "refunded"),
            ("a **full** refund", "full refund"),
            ("a ***full** cash* _refund_.", "a full cash refund."),
            ("* one\n* a re**fund**", "a refund"),
            ("**Total:**$5", "total:$5"),
            ("**「返金」**します", "「返金」します"),
            ("the `__init__` method", "the __init__ method"),
            ("call __init__ now", "__init__"),
            ("use **snake\\_case** here", "snake_case here"),
            ("2*3 and 4*5", "2*3"),
            ("key: **sk**\u{2011}123", "sk-"),
            ("a **bold** word", "**"),
            ("a—b", "—"),
            ("a\u{200b}b", "\u{200b}"),
            ("a\nb", "\n"),
            ("CO₂", "co2"),
        ] {
            assert!(FoldedText::new(text).contains(term), "{term:?} in {text:?}");
        }
    }

    #[test]
    fn folding_does_not_change_what_a_text_says() {
        for (text, term) in [
            ("a task, or just ask—now", "sk-"),
            ("it is 23", "2*3"),
            ("2*3*4", "234"),
            ("2**3 + 4**2", "23"),
            ("a * b * c", "a b"),
            ("the initial init", "__init__"),
            ("snake case, snakecase", "snake_case"),
            ("my_snake_case", "mysnakecase"),
            ("it is 5", "-5"),
            ("10² or 1½", "102"),
            ("10² or 1½", "11"),
            ("cafe\u{301}", "cafe"),
            ("nothing", " no "),
            ("30-day", "—"),
            ("it's", "’"),
            ("a b", "\u{200b}"),
            ("a b", "\u{3164}"),
            ("a b", "\n"),
        ] {
            assert!(!FoldedText::new(text).contains(term), "{term:?} in {text:?}");
        }
    }

    #[test]
    fn every_text_holds_itself_however_it_is_framed() {
        let alphabet: Vec<char> = "aZ1 *_`\\~-—’ßİ²é\n\u{200b}".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut some = || (0..6).filter_map(|_| random.choice(&alphabet)).collect::<String>();
            let (before, term, after) = (some(), some(), some());
            let text = format!("{before}{term}{after}");
            assert!(FoldedText::new(&text).contains(&term), "{term:?} in {text:?}");
        }
    }
}
