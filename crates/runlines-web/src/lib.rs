//! `runlines serve`: the run viewer and the agent console, behind one check of who is asking.

mod access;
mod console;
mod error;
mod plugin_client;
mod runs;
mod server;

pub use access::{Note, NoteFolder, given_token};
pub use console::Hub;
pub use error::WebError;
pub use plugin_client::{PluginAction, PluginReply, ask_about_plugins};
pub use reqwest::Url;
pub use server::{Server, USUAL_PORT};
