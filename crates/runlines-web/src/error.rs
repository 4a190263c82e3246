use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error(
        "cannot listen on {host}, port {port}: {reason}\nhint: check --host, or choose another --port; 0 takes a free one"
    )]
    Listen { host: String, port: u16, reason: std::io::Error },
    #[error("cannot make a token: {0}")]
    Random(getrandom::Error),
    #[error(
        "`{0}` is not an origin\nhint: list allowed origins as https://host or http://host:port, with commas between"
    )]
    Origin(String),
    #[error("{} was written by a newer runlines\nhint: use the version that runs the server", .0.display())]
    NewerNote(PathBuf),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
