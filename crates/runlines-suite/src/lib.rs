//! Turns users' files into a [`runlines_core::suite::Suite`], or says what is wrong with them.

mod compat;
pub mod edit;
mod environment;
mod error;
mod files;
mod load;
mod native;
mod overwrite;
mod schema;
pub mod table;
pub mod user_file;
mod yaml;

pub use environment::environment;
pub use error::LoadError;
pub use files::{attachment, find_default, read_text};
pub use load::{
    DEFAULTS_CASE, LoadOptions, Loaded, load, load_text, load_text_with, load_with, read_yaml,
};
pub use native::{PLACEHOLDER_QUERIES, check_keys, checks_nothing, slug};
pub use overwrite::check_output;
pub use schema::schema;
pub use yaml::to_yaml;
