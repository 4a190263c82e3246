//! Where a request is marked for a provider that caches only up to such marks.

use super::outgoing::Outgoing;
use crate::{CachePlan, LastMessage};

/// A text block, and whether a mark follows it.
pub(super) type Piece<'a> = (&'a str, bool);

impl<'a> Outgoing<'a> {
    pub(super) fn cache_plan(&self) -> Option<CachePlan<'a>> {
        self.request.cache.filter(|_| self.dialect.cache_marks)
    }
}

impl CachePlan<'_> {
    pub(super) fn system_pieces(self, system: &str) -> impl Iterator<Item = Piece<'_>> {
        cut(system, &[self.shared_start]).into_iter().map(|text| (text, true))
    }

    /// A provider looks for an earlier mark only at the ends of blocks, so a growing text is cut
    /// wherever an earlier request could have ended.
    pub(super) fn last_pieces(self, text: &str) -> Vec<Piece<'_>> {
        match self.last_message {
            LastMessage::Differs => vec![(text, false)],
            LastMessage::Stays => vec![(text, true)],
            LastMessage::Grows(ends) => {
                let pieces = cut(text, ends);
                let marked = pieces.len().checked_sub(2);
                pieces.into_iter().zip(0..).map(|(text, n)| (text, Some(n) == marked)).collect()
            }
        }
    }
}

/// Servers refuse a blank block, so no cut leaves one.
fn cut<'a>(text: &'a str, ends: &[usize]) -> Vec<&'a str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    let has_words = |text: &&str| !text.trim().is_empty();
    for &end in ends {
        if let Some(piece) = text.get(start..end).filter(has_words)
            && has_words(&&text[end..])
        {
            pieces.push(piece);
            start = end;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_loses_text_or_leaves_a_blank_block() {
        assert_eq!(cut("é a \n b ", &[0, 1, 2, 4, 6, 8, 99]), ["é", " a", " \n b "]);
    }
}
