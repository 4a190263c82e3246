//! Stands in for `connection.rs` in a build without the `cluster` feature.

use std::future::{Ready, ready};
use std::sync::Arc;

use runlines_core::env::Env;
use runlines_engine::run::RemoteExecutor;

use crate::{Failure, Frontend};

const UNAVAILABLE: &str =
    "this build of runlines cannot use a cluster\nBuild it with `--features cluster`.";

pub(super) fn executor(
    _address: &str,
    _namespace: Option<&str>,
    _queue: &str,
    _detaches: bool,
    _notify: fn(&str),
    _env: &Env,
) -> Ready<Result<Arc<dyn RemoteExecutor>, Failure>> {
    ready(Err(Failure::new(UNAVAILABLE)))
}

pub fn work_for_cluster(
    _address: Option<String>,
    _queue: String,
    _slots: usize,
    _notify: fn(&str),
    _ui: &dyn Frontend,
) -> Ready<Result<(), Failure>> {
    ready(Err(Failure::new(UNAVAILABLE)))
}
