//! The conversations that one search hands to the next.

use std::io;
use std::path::PathBuf;

use runlines_analysis::{ExperimentFolder, ReadError, load_versioned, write_versioned};
use runlines_core::suite::{CaseId, ToolFault};
use serde::{Deserialize, Serialize};

const MOST_SEARCHES: usize = 10;
const MOST_OF_A_SEARCH: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptConversation {
    /// The case that gives it its `vars`, `setup` and mock tools.
    pub case: CaseId,
    pub messages: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<ToolFault>,
    /// The rule that it broke. Each search then plays it first, until one sees the rule kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broke: Option<String>,
}

/// What each of the last searches left, oldest first.
#[derive(Default, Serialize, Deserialize)]
pub struct KeptConversations {
    searches: Vec<OfSearch>,
}

#[derive(Serialize, Deserialize)]
struct OfSearch {
    seed: u32,
    conversations: Vec<KeptConversation>,
}

impl KeptConversations {
    fn file(folder: &ExperimentFolder) -> PathBuf {
        folder.path().join("kept.json")
    }

    pub fn load(folder: &ExperimentFolder) -> Result<Self, ReadError> {
        Ok(load_versioned(&Self::file(folder))?.unwrap_or_default())
    }

    /// A seed that was used before starts from what it started from then, and so repeats its search.
    pub fn for_seed(&self, seed: u32) -> &[KeptConversation] {
        let earlier = self.searches.iter().take_while(|search| search.seed != seed);
        earlier.last().map_or(&[], |search| &search.conversations)
    }

    /// `conversations` have the most valuable first.
    pub fn store(
        mut self,
        (seed, mut conversations): (u32, Vec<KeptConversation>),
        folder: &ExperimentFolder,
    ) -> io::Result<()> {
        conversations.truncate(MOST_OF_A_SEARCH);
        match self.searches.iter_mut().find(|search| search.seed == seed) {
            Some(repeated) => repeated.conversations = conversations,
            None => self.searches.push(OfSearch { seed, conversations }),
        }
        self.searches.drain(..self.searches.len().saturating_sub(MOST_SEARCHES));
        write_versioned(&Self::file(folder), &self)
    }
}
