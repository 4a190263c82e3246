//! Reading and searching the web.

mod address;
mod fetch;
mod page;
mod search;
mod tool;

pub use tool::Web;
