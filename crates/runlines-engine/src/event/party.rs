use std::collections::BTreeMap;
use std::fmt;

use runlines_core::{ErrorSource, Spend};
use serde::{Deserialize, Serialize};

/// The role that a model call is made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Target,
    Tester,
    Observer,
    Grader,
}

impl Party {
    pub fn name(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Tester => "tester",
            Self::Observer => "observer",
            Self::Grader => "grader",
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<Party> for ErrorSource {
    fn from(party: Party) -> Self {
        match party {
            Party::Target => Self::Target,
            Party::Tester => Self::Tester,
            Party::Observer => Self::Observer,
            Party::Grader => Self::Judge,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PartySpend(BTreeMap<Party, Spend>);

impl PartySpend {
    pub fn add(&mut self, party: Party, spend: Spend) {
        *self.0.entry(party).or_default() += spend;
    }

    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(party, spend)| self.add(party, spend));
    }

    pub fn iter(&self) -> impl Iterator<Item = (Party, Spend)> {
        self.0.iter().map(|(party, spend)| (*party, *spend))
    }

    pub fn total(&self) -> Spend {
        let mut total = Spend::default();
        self.0.values().for_each(|spend| total += *spend);
        total
    }
}
