//! Getting a first suite, and checking that it can run.

mod agents_md;
mod demo;
mod doctor;
mod init;
mod policy;
mod validate;

pub use demo::write_demo;
pub use doctor::{Health, doctor};
pub use init::{InitRequest, init};
pub use validate::{Validation, validate};
