use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use runlines_core::suite::Case;
use serde::{Serialize, Serializer};

/// From 1, in the order repetition, case. Shown as `000001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrialId(pub u32);

impl fmt::Display for TrialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06}", self.0)
    }
}

impl FromStr for TrialId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl Serialize for TrialId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug)]
pub struct Trial {
    pub id: TrialId,
    pub case: Arc<Case>,
    /// From 1.
    pub repetition: u32,
}

impl Trial {
    /// The variables that tell the user's own code which trial it serves.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            ("RUNLINES_TRIAL", self.id.to_string()),
            ("RUNLINES_CASE", self.case.written_id().replace('\0', "")),
            ("RUNLINES_VARS", serde_json::to_string(&self.case.vars).unwrap_or_default()),
        ]
    }
}
