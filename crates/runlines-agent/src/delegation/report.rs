use serde::Serialize;

/// What came of a subagent. It contains no time, so that a turn played again makes the same requests.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub name: String,
    pub status: ReportStatus,
    pub output: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReportStatus {
    Ok,
    Timeout,
    Error,
}
