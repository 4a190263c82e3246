#![allow(clippy::unwrap_used)]

mod dialects;
mod failures;
mod formats;
mod other_providers;
mod real_model;
mod settings;
mod support;
mod unknown_parts;
