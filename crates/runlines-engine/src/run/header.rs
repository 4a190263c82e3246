use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a run is, fixed when it is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// A time stamp and eight hex digits, so that ids sort by age.
    pub id: String,
    pub created_at: Timestamp,
    pub origin: Origin,
    /// What the user called it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<super::Against>,
    /// `import` replaced personal data in its conversations.
    #[serde(default, skip_serializing_if = "runlines_core::is_default")]
    pub has_made_up_values: bool,
}

/// Where a run's conversations come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Live,
    /// Model replies are served from the run in this folder.
    Replay(std::path::PathBuf),
    /// Other tools recorded them in these files.
    Import(Vec<std::path::PathBuf>),
    /// They are those of the run in this folder, judged again.
    Regrade(std::path::PathBuf),
    /// They begin as a conversation of the run in this folder did.
    Fork(std::path::PathBuf),
}

impl Header {
    /// Whether `text` has the form of the ids that `new` makes.
    pub(super) fn is_id(text: &str) -> bool {
        const FORM: &str = "0000-00-00T000000000000Z-00000000";
        let fits =
            |(own, form): (char, char)| own == form || (form == '0' && own.is_ascii_hexdigit());
        text.len() == FORM.len() && text.chars().zip(FORM.chars()).all(fits)
    }

    pub fn new(origin: Origin) -> Self {
        let created_at = Timestamp::now();
        let stamp = created_at.strftime("%Y-%m-%dT%H%M%S%6fZ");
        Self {
            id: format!("{stamp}-{:08x}", fastrand::u32(..)),
            created_at,
            origin,
            name: None,
            against: None,
            has_made_up_values: false,
        }
    }
}
