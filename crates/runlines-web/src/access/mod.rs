//! Who may use the server.

mod note;
mod places;
mod policy;
mod tokens;

pub use note::{Note, NoteFolder};
pub(crate) use places::Places;
pub(crate) use policy::{Policy, admit};
pub(crate) use tokens::Tokens;
pub use tokens::given_token;
