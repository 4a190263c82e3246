#![allow(clippy::unwrap_used)]

mod failures;
mod formats;
mod real_model;
mod settings;
mod support;
mod unknown_parts;
