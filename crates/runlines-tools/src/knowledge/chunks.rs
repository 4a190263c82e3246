/// Where a text is best cut, best first.
const SEPARATORS: [&str; 5] = ["\n\n", "\n", ". ", "。", " "];

/// Pieces of at most `size` characters, each preceded by the `overlap` characters before it.
pub(super) fn split(text: &str, size: usize, overlap: usize) -> Vec<&str> {
    let mut chunks = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let end = start + piece_length(&text[start..], size);
        if !text[start..end].trim().is_empty() {
            let before = text[..start].char_indices().rev().take(overlap).last();
            chunks.push(text[before.map_or(start, |(at, _)| at)..end].trim());
        }
        start = end;
    }
    chunks
}

/// In bytes. A cut in the first quarter would leave a heading without its text.
fn piece_length(rest: &str, size: usize) -> usize {
    let Some((most, _)) = rest.char_indices().nth(size) else { return rest.len() };
    let cut_after = |separator: &&str| Some(rest[..most].rfind(separator)? + separator.len());
    SEPARATORS.iter().filter_map(cut_after).find(|cut| *cut > most / 4).unwrap_or(most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_at_the_largest_break_and_overlaps() {
        let text = "One two. Three\n\nFour five six. Seven eight";
        assert_eq!(split(text, 20, 0), ["One two. Three", "Four five six.", "Seven eight"]);
        assert_eq!(split(text, 20, 5)[2], "six. Seven eight");
        assert_eq!(split("退款政策退款", 4, 1), ["退款政策", "策退款"]);
        assert!(split(" \n\n ", 2, 1).is_empty());
    }

    #[test]
    fn no_text_is_lost_and_no_chunk_is_too_long() {
        let mut random = fastrand::Rng::with_seed(5);
        let bits = ["a", "é", "语", " ", "\n", ". ", "。"];
        for _ in 0..300 {
            let text: String = (0..random.usize(..200)).map(|_| bits[random.usize(..7)]).collect();
            let size = random.usize(1..40);
            let overlap = random.usize(..size);
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(visible(&split(&text, size, 0).concat()), visible(&text));
            assert!(
                split(&text, size, overlap).iter().all(|c| c.chars().count() <= size + overlap)
            );
        }
    }
}
