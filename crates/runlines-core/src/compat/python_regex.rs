//! Rewrites the parts of a Python pattern that `fancy-regex` would read differently.

/// `dollar` is what to write for the anchor `$`.
pub(crate) fn translate_python_regex(pattern: &str, dollar: &str) -> String {
    let flags = pattern.trim_start().strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let verbose =
        flags.is_some_and(|(f, _)| f.contains('x') && f.chars().all(|c| c.is_ascii_lowercase()));
    let mut out = String::new();
    let mut rest = pattern;
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' => out += &escape(&mut rest, false),
            '[' => class(&mut rest, &mut out),
            '$' => out += dollar,
            '{' => out += &repetition(&mut rest).unwrap_or_else(|| literal('{')),
            '#' if verbose => rest = rest.split_once('\n').map_or("", |(_, after)| after),
            '(' if rest.starts_with("?#") && rest.contains(')') => {
                rest = rest.split_once(')').map_or("", |(_, after)| after);
            }
            c => out.push(c),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn literal(c: char) -> String {
    if c.is_alphanumeric() { c.into() } else { format!("\\x{{{:x}}}", u32::from(c)) }
}

/// What follows a backslash.
fn escape(rest: &mut &str, in_class: bool) -> String {
    let digits = rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
    if digits == 3 || (digits > 0 && (in_class || rest.starts_with('0'))) {
        let code = rest.bytes().take(digits).fold(0, |code, b| code * 8 + u32::from(b - b'0'));
        *rest = &rest[digits..];
        return format!("\\x{{{code:x}}}");
    }
    match take(rest) {
        Some('Z') if !in_class => r"\z".into(),
        Some('b') if in_class => literal('\u{8}'),
        Some(c @ ('p' | 'P' | 'x')) if rest.starts_with('{') => {
            let (name, after) = rest.split_at(rest.find('}').map_or(0, |end| end + 1));
            *rest = after;
            format!("\\{c}{name}")
        }
        Some(c) if c.is_ascii_alphanumeric() => format!("\\{c}"),
        Some(c) => literal(c),
        None => "\\".into(),
    }
}

/// Python has no nested classes and no set operations, so `[`, `&&`, `~~` and `--` are literal.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        out.push('^');
        *rest = after;
    }
    let (mut first, mut can_start_range, mut in_range) = (true, false, false);
    while let Some(c) = take(rest) {
        match c {
            ']' if !first => return out.push(']'),
            '-' if can_start_range && !rest.starts_with(']') => {
                out.push('-');
                (can_start_range, in_range) = (false, true);
                continue;
            }
            '\\' => *out += &escape(rest, true),
            c => *out += &literal(c),
        }
        (first, can_start_range, in_range) = (false, !in_range, false);
    }
}

/// `{m,n}` with either bound left out. Any other brace is literal.
fn repetition(rest: &mut &str) -> Option<String> {
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != ',')?;
    let (bounds, after) = (&rest[..end], rest[end..].strip_prefix('}')?);
    if bounds.is_empty() || bounds.matches(',').count() > 1 {
        return None;
    }
    *rest = after;
    Some(format!("{{{}{bounds}}}", if bounds.starts_with(',') { "0" } else { "" }))
}
