//! `runlines serve`: the run viewer and the agent console, behind one check of who is asking.

mod access;
mod console;
mod error;
mod runs;
mod server;

pub use access::{Note, NoteFolder, given_token};
pub use console::Hub;
pub use error::WebError;
pub use server::{Server, USUAL_PORT};
