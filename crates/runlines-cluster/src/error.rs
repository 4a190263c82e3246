use std::error::Error;

use runlines_engine::journal::JournalError;
use runlines_engine::run::RunError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(
        "RUNLINES_DATABASE_URL is not set\nSet it to the PostgreSQL database that the client and every worker reach, such as postgres://USER:PASSWORD@HOST/NAME."
    )]
    NoDatabase,
    #[error("cannot use PostgreSQL: {0}\nCheck the server, and RUNLINES_DATABASE_URL.")]
    Database(String),
    #[error(
        "cannot use Temporal at {address}: {message}\nCheck the server, the address, and the TEMPORAL_ variables for its namespace, TLS and API key."
    )]
    Temporal { address: String, message: String },
    #[error(
        "this database does not have the run's trials\nSet RUNLINES_DATABASE_URL as it was, or give them up with `runlines resume --local`."
    )]
    UnknownRound,
    #[error("{0}")]
    Run(String),
}

impl ClusterError {
    pub(crate) fn database(error: &dyn Error) -> Self {
        Self::Database(with_causes(error))
    }
}

impl From<tokio_postgres::Error> for ClusterError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::database(&error)
    }
}

impl From<JournalError> for ClusterError {
    fn from(error: JournalError) -> Self {
        Self::Run(format!("cannot use the run's journal: {error}"))
    }
}

impl From<RunError> for ClusterError {
    fn from(error: RunError) -> Self {
        Self::Run(error.to_string())
    }
}

impl From<serde_json::Error> for ClusterError {
    fn from(error: serde_json::Error) -> Self {
        Self::Run(format!("an entry in PostgreSQL is damaged: {error}"))
    }
}

impl From<ClusterError> for JournalError {
    fn from(error: ClusterError) -> Self {
        Self(error.to_string())
    }
}

/// These libraries say only "db error" or "transport error", and keep the reason in the sources.
pub(crate) fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
