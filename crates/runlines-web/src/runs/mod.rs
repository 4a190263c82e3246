//! The run viewer. Each view is a page with an address of its own, which asks for itself again, so
//! the server keeps nothing for a client.

mod compare;
mod fronts;
mod labelling;
mod library;
mod list;
mod problem;
mod routes;
mod run;
mod searches;
mod surveys;
mod trial;

pub(crate) use problem::refuse_with_page;
pub(crate) use routes::router;
