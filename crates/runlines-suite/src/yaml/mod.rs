//! YAML as a tree that knows where each value was written. Defaults, variables and table rows are
//! laid into the tree before it is read, so their errors have lines too.

mod emit;
mod node;
mod parse;
mod read;

pub use emit::to_yaml;
pub(crate) use emit::{block, inline, is_block};
pub(crate) use node::{Kind, Node, Style};
pub(crate) use parse::parse;
pub(crate) use read::keys_of;
