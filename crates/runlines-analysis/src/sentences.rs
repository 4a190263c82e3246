/// The sentences and lines of `text`, each with the space after it, so that they join to `text`.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    // Whether the last mark could end a sentence, and whether one has ended.
    let (mut may_end, mut has_ended) = (false, false);
    for (at, c) in text.char_indices() {
        if c.is_whitespace() {
            has_ended |= may_end || c == '\n';
            continue;
        }
        if has_ended && !text[start..at].trim().is_empty() {
            found.push(&text[start..at]);
            start = at;
        }
        has_ended = "。！？".contains(c);
        may_end = ".!?…؟।".contains(c) || (may_end && "\"')”’".contains(c));
    }
    found.push(&text[start..]);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_ends_at_a_mark_before_space_or_at_a_line_break() {
        let text = " Hi. It is sam@example.com, for $3.50! \"Why?\" Well\nthen";
        let parts = [" Hi. ", "It is sam@example.com, for $3.50! ", "\"Why?\" ", "Well\n", "then"];
        assert_eq!(sentences(text), parts);
        assert_eq!(sentences("你好。请退款。"), ["你好。", "请退款。"]);
        assert_eq!(sentences("\n\nOne"), ["\n\nOne"]);
        assert_eq!(sentences(""), [""]);
    }
}
