use serde::{Deserialize, Serialize};

/// What came of looking for the baseline of a pull request's base branch.
#[derive(Debug, Serialize, Deserialize)]
pub enum BaselineLookup {
    NotTried,
    Found {
        branch: String,
        commit: String,
        /// Whether `commit` is the one that the pull request is based on.
        is_current: bool,
        /// The page of the workflow's run.
        url: String,
    },
    Missing {
        branch: String,
    },
    Failed {
        branch: String,
        why: String,
    },
}

impl BaselineLookup {
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::NotTried => return None,
            Self::Found { branch, commit, is_current, .. } => format!(
                "The baseline is the last complete run on `{branch}`, of commit `{}`{}.",
                short(commit),
                if *is_current {
                    ""
                } else {
                    ", which is not the commit that this change is based on"
                }
            ),
            Self::Missing { branch } => format!(
                "Compared with nothing: `{branch}` has no baseline yet, so each case is judged by itself. A complete run of this workflow on that branch makes one."
            ),
            Self::Failed { branch, why } => format!(
                "Compared with nothing, so this run cannot pass. The baseline of `{branch}` could not be fetched: {why}."
            ),
        })
    }
}

pub(super) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
