//! A line from a Python runner, and the checks on the trace that it holds.
#![no_main]

use std::sync::LazyLock;

use runlines_agent::python::RunnerAnswer;
use runlines_core::checks::{Checks, Evidence};
use runlines_core::trace::{Recording, Trace};

static CHECKS: LazyLock<Checks> =
    LazyLock::new(|| serde_json::from_str(include_str!("checks.json")).unwrap());

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let Ok(RunnerAnswer::Trace(document)) = serde_json::from_slice(line) else { return };
    let Ok(Recording { answer, trace }) = Recording::from_agentci(&document) else { return };
    let twice = Trace::joined([&trace, &trace]);
    runlines_fuzz::assert_storable(&twice);
    let evidence = Evidence::of_texts(&[&answer], &twice).with_baseline(Some(&trace));
    runlines_fuzz::assert_storable(&CHECKS.evaluate(&evidence));
});
