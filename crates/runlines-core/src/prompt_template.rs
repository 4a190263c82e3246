//! Finding a prompt file in what an agent sent, though the agent has filled in its placeholders.
//! The template's language is not known, so only its fixed text is matched.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::excerpt;

/// Those of Jinja and Handlebars, of Python's `format`, `%` and `Template`, and of JavaScript.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?sx) \{%.*?%\} | \{\#.*?\#\} | \{\{.*?\}\}+
        | \$?\{ (?:\w[\w.\[\]]* (?:![rsa])?)? (?::[^{}\s]*)? \}
        | \$[A-Za-z_]\w* | %(?:\(\w+\))?[sd]\b | %% | \$\$";
    Regex::new(source).expect("it is a constant")
});
static BLOCK_EDGE: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?x) ^\{ (?: (?<end> %[-+]?\s*end | \{~?/ )
        | %[-+]?\s*(?:if|for|with|macro|block|raw|filter)\b | \{~?[\#^] )";
    Regex::new(source).expect("it is a constant")
});

/// Why the new prompt cannot be filled in. Each has a placeholder.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SwapError {
    #[error(
        "the new prompt has `{}`, whose value is not known; write each placeholder, each block \
         and each run of placeholders as the agent's own file does",
        excerpt(.0, 60)
    )]
    Unknown(String),
    #[error(
        "`{}` is at an end of the agent's prompt, so its value cannot be told from text that the \
         agent adds there; keep it at that end of the new prompt, and only there",
        excerpt(.0, 60)
    )]
    Unbounded(String),
}

/// `sent` with `new` in place of `own`, and with the values that `own` was filled in with. `None`
/// if `own` is not in it. White space may differ.
pub fn swap_prompt(own: &str, new: &str, sent: &str) -> Option<Result<String, SwapError>> {
    let (own, new) = (own.trim(), new.trim());
    let (found, values) = find(own, sent)?;
    if let Some(placeholder) = moved_from_an_end(own, new, &values) {
        return Some(Err(SwapError::Unbounded(placeholder.into())));
    }
    let new = filled(new, &values);
    Some(new.map(|new| [&sent[..found.start], &new, &sent[found.end..]].concat()))
}

/// Where a line can be added: at the end, unless a placeholder has to stay there.
pub fn place_for_addition(prompt: &str) -> usize {
    let prompt = prompt.trim_end();
    match placeholders(prompt).pop().filter(|last| !has_words(&prompt[last.end..])) {
        Some(last) => prompt[..last.start].trim_end().rfind("\n\n").unwrap_or(0),
        None => prompt.len(),
    }
}

pub fn first_placeholder(text: &str) -> Option<&str> {
    PLACEHOLDER.find(text).map(|found| found.as_str())
}

/// Whether code that can fill in `own` can fill in `edited` in the same way.
pub fn keeps_placeholders(own: &str, edited: &str) -> bool {
    let all = |text| Vec::from_iter(joined_placeholders(text).into_iter().map(|at| &text[at]));
    let placeholders = all(own);
    let is_special = |c: &char| "{}$%".contains(*c) && placeholders.iter().any(|p| p.contains(*c));
    let specials = |text: &str| text.chars().filter(is_special).count();
    placeholders.is_empty() || (placeholders == all(edited) && specials(edited) <= specials(own))
}

/// A block such as `{% if %}…{% endif %}` counts as one.
fn placeholders(text: &str) -> Vec<Range<usize>> {
    let (mut all, mut depth) = (Vec::<Range<usize>>::new(), 0_u32);
    for found in PLACEHOLDER.find_iter(text) {
        match all.last_mut().filter(|_| depth > 0) {
            Some(block) => block.end = found.end(),
            None => all.push(found.range()),
        }
        depth = match BLOCK_EDGE.captures(found.as_str()) {
            Some(edge) if edge.name("end").is_some() => depth.saturating_sub(1),
            Some(_) => depth + 1,
            None => depth,
        };
    }
    all
}

/// With no word between two placeholders, nothing shows where one value ends. They count as one.
fn joined_placeholders(text: &str) -> Vec<Range<usize>> {
    let mut all = placeholders(text);
    all.dedup_by(|next, last| {
        let is_joined = !has_words(&text[last.end..next.start]);
        last.end = if is_joined { next.end } else { last.end };
        is_joined
    });
    all
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

type Values<'a> = Vec<(&'a str, &'a str)>;

/// Where `own` is in `sent`, and the value of each of its placeholders.
fn find<'a>(own: &'a str, sent: &'a str) -> Option<(Range<usize>, Values<'a>)> {
    let holes = joined_placeholders(own);
    let starts = [0].into_iter().chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([own.len()]);
    let fixed = Vec::from_iter(starts.zip(ends).map(|(start, end)| &own[start..end]));
    fixed.iter().any(|text| has_words(text)).then_some(())?;

    let dense = String::from_iter(sent.split_whitespace());
    let visible = sent.char_indices().filter(|(_, c)| !c.is_whitespace());
    let origin = Vec::from_iter(visible.flat_map(|(at, c)| at..at + c.len_utf8()));
    let (mut places, mut from) = (Vec::new(), 0);
    for (number, text) in fixed.iter().enumerate() {
        let text = String::from_iter(text.split_whitespace());
        let is_last = number > 0 && number == holes.len();
        // The last may be as short as a full stop, which the value before it can contain too.
        let start =
            from + if is_last { dense[from..].rfind(&text) } else { dense[from..].find(&text) }?;
        from = start + text.len();
        places.push(match text.is_empty() {
            true if is_last => sent.len()..sent.len(),
            true => 0..0,
            false => origin[start]..origin[from - 1] + 1,
        });
    }
    let values = holes.iter().enumerate().map(|(number, hole)| {
        let (before, after) = (fixed[number], fixed[number + 1]);
        let value = &sent[places[number].end..places[number + 1].start];
        let value =
            value.strip_prefix(&before[before.trim_end().len()..]).unwrap_or(value.trim_start());
        let space_after = &after[..after.len() - after.trim_start().len()];
        (&own[hole.clone()], value.strip_suffix(space_after).unwrap_or(value.trim_end()))
    });
    Some((places[0].start..places[holes.len()].end, values.collect()))
}

/// With no word beyond it, a value of several lines or sentences may include the agent's own text.
fn moved_from_an_end<'a>(own: &str, new: &str, values: &Values<'a>) -> Option<&'a str> {
    let holes = joined_placeholders(own);
    let (first, last) = (holes.first()?, holes.last()?);
    let ends = [
        (values.first()?, &own[..first.start], new.starts_with(&own[..first.end])),
        (values.last()?, &own[last.end..], new.ends_with(&own[last.start..])),
    ];
    ends.into_iter().find_map(|(&(placeholder, value), beyond, is_kept)| {
        let is_long = ["\n", ". ", "! ", "? "].iter().any(|mark| value.contains(mark));
        let is_kept =
            is_kept && new.matches(placeholder).count() <= own.matches(placeholder).count();
        (is_long && !has_words(beyond) && !is_kept).then_some(placeholder)
    })
}

/// What a doubled sign stands for, in a language whose placeholders begin with that sign.
fn unescaped(written: &str, values: &Values<'_>) -> Option<String> {
    let sign = &written[..1];
    let is_own = |known: &str| known.starts_with(sign) && !known[1..].starts_with(['{', '%', '#']);
    let is_escape = written[1..].starts_with(sign)
        && values.iter().any(|(known, value)| is_own(known) && known != value);
    let text = written.replace(&sign.repeat(2), sign).replace("}}", "}");
    (is_escape && !values.iter().any(|(known, _)| written.contains(known))).then_some(text)
}

fn filled(new: &str, values: &Values<'_>) -> Result<String, SwapError> {
    let is_template = values.iter().any(|(placeholder, value)| placeholder != value);
    let (mut text, mut done, mut used) = (String::new(), 0, Vec::new());
    for at in placeholders(new).into_iter().filter(|_| is_template) {
        if at.start < done {
            continue;
        }
        let fitting = values
            .iter()
            .map(|(known, _)| *known)
            .filter(|known| known.len() >= at.len() && new[at.start..].starts_with(known));
        let Some(known) = fitting.max_by_key(|known| known.len()) else {
            let written = &new[at.clone()];
            let sign =
                unescaped(written, values).ok_or_else(|| SwapError::Unknown(written.into()))?;
            text.extend([&new[done..at.start], &sign]);
            done = at.end;
            continue;
        };
        // Each `{}` or `%s` has a value of its own.
        let earlier = used.iter().filter(|other| **other == known).count();
        let same = values.iter().filter(|(other, _)| *other == known).take(earlier + 1);
        text.extend([&new[done..at.start], same.last().map_or("", |(_, value)| value)]);
        used.push(known);
        done = at.start + known.len();
    }
    Ok(text + &new[done..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_new_prompt_gets_the_values_of_the_old() {
        #[rustfmt::skip]
        let cases = [
            ("Be kind.\n", "Be brief.\n", "Intro.\nBe kind.\nOutro.", "Intro.\nBe brief.\nOutro."),
            ("Sé amable,\n  señor.", "X", "Sé amable,\r\nseñor.", "X"),
            ("Help {name} on {day}.", "On {day}, help {name}!", "Help Dr. X on 1.5.", "On 1.5, help Dr. X!"),
            ("{{ intro }}\nBe kind to $user", "{{ intro }} Hi $user. Go.", "A\nB\nBe kind to Jo", "A\nB Hi Jo. Go."),
            ("Use %s or %s now", "%s, then %s", "Use a or b now", "a, then b"),
            ("Hi {a}, {b} bye", "Yo {a}, {b}", "Hi 1,000, x bye", "Yo 1,000, x"),
            ("A{% if v %} VIP {{ n }}{% endif %} B", "C{% if v %} VIP {{ n }}{% endif %}", "A B", "C"),
            ("List {{#each x}}<{{this}}>{{/each}} end", "{{#each x}}<{{this}}>{{/each}}!", "List <1><2> end", "<1><2>!"),
            ("Say {{\"a\": 1}} to {n}", "To {n}: {{\"a\": 1}}", "Say {\"a\": 1} to Jo", "To Jo: {\"a\": 1}"),
            ("Help {name} now", "Say {{\"ok\": 1}} to {name}", "Help Jo now", "Say {\"ok\": 1} to Jo"),
            ("Help {name}", "Be brief. Help {name}", "Help Jo\n\nBe safe.", "Be brief. Help Jo\n\nBe safe."),
            ("Write {name} as it is", "Write {other}", "Write {name} as it is", "Write {other}"),
        ];
        for (own, new, sent, expected) in cases {
            assert_eq!(swap_prompt(own, new, sent), Some(Ok(expected.into())), "{own}");
        }
    }

    #[test]
    fn what_cannot_be_filled_in_is_not_sent() {
        assert_eq!(swap_prompt("Help {name} now.", "X", "Help Jo later."), None);
        assert_eq!(swap_prompt("{all}", "X", "Anything."), None);
        let unknown = SwapError::Unknown("{day}".into());
        assert_eq!(swap_prompt("Help {name}.", "On {day}", "Help Jo."), Some(Err(unknown)));
        for (own, sent) in [
            ("Help {name}", "Help Jo\nBe safe."),
            ("Help {name}.", "Help Jo. Be safe."),
            ("{name} asks", "Be safe.\nJo asks"),
        ] {
            for new in ["Serve {name} well.", "Be brief."] {
                assert_eq!(
                    swap_prompt(own, new, sent),
                    Some(Err(SwapError::Unbounded("{name}".into())))
                );
            }
        }
    }

    #[test]
    fn a_line_is_added_before_a_last_placeholder_and_its_heading() {
        assert_eq!(place_for_addition("Help {name} now.\n"), 16);
        assert_eq!(place_for_addition("Help.\n\nSources:\n\n{sources}\n"), 5);
        assert_eq!(place_for_addition("Help {name}."), 0);
    }

    #[test]
    fn an_edit_may_not_break_the_template() {
        let own = "Help {name}. Be kind.";
        assert!(keeps_placeholders(own, "Help {name}. Be brief: 100% of $5."));
        for edited in ["Help. Be kind.", "Help {name}. Use {tool}.", "Help {name}. Say {\"a\": 1}."]
        {
            assert!(!keeps_placeholders(own, edited), "{edited}");
        }
        assert!(keeps_placeholders("Be kind.", "Say {\"a\": 1}."));
    }
}
