//! Stands in for `link.rs` in a build without the `cluster` feature.

use std::future::{Ready, ready};
use std::sync::Arc;

use runlines_core::env::Env;
use runlines_engine::run::RemoteExecutor;

use crate::cli::shared::{Done, Failure};

const LACKING: &str =
    "this build of runlines cannot use a cluster\nBuild it with `--features cluster`.";

pub(super) fn executor(
    _address: &str,
    _namespace: Option<&str>,
    _queue: &str,
    _detaches: bool,
    _env: &Env,
) -> Ready<Result<Arc<dyn RemoteExecutor>, Failure>> {
    ready(Err(Failure::new(LACKING)))
}

pub(super) fn work(_address: Option<String>, _queue: String, _slots: usize) -> Ready<Done> {
    ready(Err(Failure::new(LACKING)))
}
