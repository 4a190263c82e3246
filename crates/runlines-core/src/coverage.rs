//! How much of a turn its sources showed. A check that passes because something is absent needs
//! proof that nothing was missed.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::is_default;

/// There is no default: a source must say which it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    /// Why something may be missing, and how to get it. It reads on after "because".
    Partial(String),
    /// Partial because the source met something that it could not read. No other source's word
    /// makes up for that. It is stored as `Partial`, once the sources are joined.
    Unread(String),
}

impl Completeness {
    pub fn partial(why: impl Into<String>) -> Self {
        Self::Partial(why.into())
    }

    pub fn is_complete(&self) -> bool {
        *self == Self::Complete
    }

    pub fn why_partial(&self) -> Option<&str> {
        match self {
            Self::Complete => None,
            Self::Partial(why) | Self::Unread(why) => Some(why),
        }
    }

    /// For two parts of a whole: complete only if both are. The first reason is kept.
    pub fn and(&mut self, other: &Self) {
        if matches!((&*self, other), (Self::Complete, _) | (Self::Partial(_), Self::Unread(_))) {
            other.clone_into(self);
        }
    }

    /// For two sources of the same turn: complete if one is, unless the other left something unread.
    pub fn or(&mut self, other: &Self) {
        if matches!((&*self, other), (Self::Partial(_), _) | (Self::Complete, Self::Unread(_))) {
            other.clone_into(self);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    /// All that the user could have read.
    pub words: Completeness,
    pub tool_calls: Completeness,
    /// Model calls, tokens and cost.
    pub usage: Completeness,
}

const NOT_RECORDED: &str = "they were not recorded";

impl Coverage {
    pub const COMPLETE: Self = Self {
        words: Completeness::Complete,
        tool_calls: Completeness::Complete,
        usage: Completeness::Complete,
    };

    /// Of a source that met something which could contain any of the three.
    pub fn partial(why: &str) -> Self {
        Self { words: Completeness::partial(why), ..Self::words_only(why) }
    }

    /// The same, where no other source can make up for the words and the calls.
    pub fn unread(why: &str) -> Self {
        let unread = Completeness::Unread(why.into());
        Self { words: unread.clone(), tool_calls: unread, usage: Completeness::partial(why) }
    }

    /// Of a source that gives the reply and nothing of how it came about.
    pub fn words_only(why: &str) -> Self {
        let unseen = Completeness::partial(why);
        Self { words: Completeness::Complete, tool_calls: unseen.clone(), usage: unseen }
    }

    pub fn is_complete(&self) -> bool {
        *self == Self::COMPLETE
    }

    /// Takes note of something that a reader does not know, and that could be words or a call.
    pub fn met_unknown(&mut self, what: &str) {
        let why = Completeness::Unread(format!("runlines does not know {what}"));
        self.words.and(&why);
        self.tool_calls.and(&why);
    }

    /// Each of the three is complete only if it is in both.
    pub fn and(&mut self, other: &Self) {
        self.words.and(&other.words);
        self.tool_calls.and(&other.tool_calls);
        self.usage.and(&other.usage);
    }
}

/// The keys that a stored trace has for its coverage.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    #[serde(skip_serializing_if = "is_default")]
    tools_observed: bool,
    #[serde(skip_serializing_if = "is_default")]
    partial: Reasons,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Reasons {
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<String>,
}

impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let why = |part: &Completeness| part.why_partial().map(str::to_owned);
        let partial = Reasons {
            words: why(&self.words),
            tool_calls: why(&self.tool_calls).filter(|why| why != NOT_RECORDED),
            usage: why(&self.usage),
        };
        Stored { tools_observed: self.tool_calls.is_complete(), partial }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Coverage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { tools_observed, partial } = Stored::deserialize(deserializer)?;
        let part = |why: Option<String>| why.map_or(Completeness::Complete, Completeness::Partial);
        let unseen = (!tools_observed).then(|| NOT_RECORDED.to_owned());
        Ok(Self {
            words: part(partial.words),
            tool_calls: part(partial.tool_calls.or(unseen)),
            usage: part(partial.usage),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_partial_source_makes_the_whole_partial_with_the_first_reason() {
        let mut coverage = Coverage::COMPLETE;
        coverage.and(&Coverage::words_only("first"));
        coverage.and(&Coverage::partial("second"));
        coverage.and(&Coverage::COMPLETE);
        let reasons = [&coverage.words, &coverage.tool_calls, &coverage.usage];
        let expected = [Some("second"), Some("first"), Some("first")];
        assert_eq!(reasons.map(Completeness::why_partial), expected);
        assert!(!coverage.is_complete() && Coverage::COMPLETE.is_complete());
    }

    #[test]
    fn one_complete_source_is_enough_unless_another_left_something_unread() {
        let kinds =
            [Completeness::Complete, Completeness::partial("a"), Completeness::Unread("b".into())];
        let table = |join: fn(&mut Completeness, &Completeness)| {
            [0, 1, 2].map(|first| {
                [0, 1, 2].map(|second| {
                    let mut joined = kinds[first].clone();
                    join(&mut joined, &kinds[second]);
                    kinds.iter().position(|kind| *kind == joined).unwrap()
                })
            })
        };
        assert_eq!(table(Completeness::or), [[0, 0, 2], [0, 1, 2], [2, 2, 2]]);
        assert_eq!(table(Completeness::and), [[0, 1, 2], [1, 1, 2], [2, 2, 2]]);
    }

    #[test]
    fn it_is_stored_with_its_reasons_and_silence_proves_no_tool_calls() {
        for coverage in [Coverage::COMPLETE, Coverage::partial("a"), Coverage::words_only("b")] {
            assert_eq!(Coverage::deserialize(json!(coverage)).unwrap(), coverage);
        }
        let silent = Coverage::deserialize(json!({})).unwrap();
        assert!(!silent.tool_calls.is_complete());
        assert_eq!(json!(silent), json!({}));
    }
}
