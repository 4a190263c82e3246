//! Text on which GitHub does not act. It finds mentions and references after it has read the
//! Markdown, so a backslash does not stop them. Only a code span does.

use runlines_core::text::{excerpt, printable};

const LONGEST: usize = 600;

/// `text` on one line, as a code span.
pub(super) fn code(text: &str) -> String {
    let text = printable(&excerpt(text, LONGEST)).into_owned();
    let runs = Vec::from_iter(text.split(|c| c != '`').map(str::len));
    // The shortest that the text lacks, since GitHub takes a very long run for plain text.
    let ticks = "`".repeat((1..=LONGEST).find(|length| !runs.contains(length)).unwrap_or(1));
    let pad = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// One of our sentences, which may quote anything. All but plain words and numbers become code.
pub(super) fn sentence(text: &str) -> String {
    let line = excerpt(text, LONGEST);
    let (mut rest, mut words) = (line.as_str(), Vec::new());
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('`').and_then(|inner| inner.find('`')).map_or(0, |n| n + 2);
        let end = rest[quoted..].find(' ').map_or(rest.len(), |length| quoted + length);
        words.push(word(&rest[..end]));
        rest = rest[end..].trim_start();
    }
    words.join(" ")
}

fn word(word: &str) -> String {
    let (open, rest) = word.split_at(usize::from(word.starts_with('(')));
    let (core, close) = rest.split_at(rest.trim_end_matches([')', '.', ',', ':', ';']).len());
    let quoted = core.strip_prefix('`').and_then(|inner| inner.strip_suffix('`'));
    match is_plain(core) {
        true => word.into(),
        false if core.is_empty() => code(word),
        false => format!("{open}{}{close}", code(quoted.unwrap_or(core))),
    }
}

fn is_plain(word: &str) -> bool {
    let is_word = word.chars().all(|c| c.is_alphabetic() || c == '\'' || c == '…');
    let digits = word.trim_start_matches(['+', '-']).trim_end_matches('%');
    let is_number = digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || c == '.');
    let could_be_commit = digits.len() >= 7 && digits.chars().all(|c| c.is_ascii_hexdigit());
    !word.is_empty() && (is_word || is_number) && !could_be_commit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_and_numbers_stay_outside_code() {
        for (text, shown) in [
            ("Rate 90% to 5%: -85.0 points (of 3).", "Rate 90% to 5%: -85.0 points (of 3)."),
            (
                "ask @ann, see #12 (GH-3) or www.a.io",
                "ask `@ann`, see `#12` (`GH-3`) or `www.a.io`",
            ),
            ("use `runlines resume`; a`b", "use `runlines resume`; `` a`b ``"),
            ("# deadbeef :+1: <b>\n- $x$", "`#` `deadbeef` `:+1`: `<b>` `-` `$x$`"),
            ("` @ann `` `", "`` @ann ` `` `` ` ``"),
        ] {
            assert_eq!(sentence(text), shown);
        }
        assert_eq!(code(&"`".repeat(200)), format!("` {} `", "`".repeat(200)));
    }
}
