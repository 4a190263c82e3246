//! The pages: the single-file report and the views of `serve`, made from the same templates.

mod comparison;
mod document;
mod experiments;
mod files;
mod pages;
mod prose;
mod results_file;
mod search;
mod survey;
mod talk;

pub use comparison::comparison;
pub use document::write_html;
pub use experiments::experiments;
pub use files::asset;
pub use pages::{Pages, in_url, shell};
pub use prose::markdown;
pub use results_file::ResultsFile;
pub use search::Search;
pub use survey::{Filter, Front, Survey};
pub use talk::Talk;
