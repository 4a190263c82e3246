//! The live line of `explore`.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use runlines_analysis::exploration::Exploration;
use runlines_core::text::counted;
use runlines_report::words::cost;

pub(super) fn new_bar(so_far: &Exploration) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:16} {wide_msg} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(so_far.max_trials.into()).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(500));
    bar
}

pub(super) fn update(bar: &ProgressBar, so_far: &Exploration) {
    let Exploration { trials, max_trials, errors, spend, .. } = so_far;
    let parts = [
        Some(format!("{trials}/{max_trials} trials")),
        Some(format!("{}/{} rules reached", so_far.rules_reached(), so_far.coverage.len())),
        Some(counted(so_far.findings.len(), "finding")),
        (*errors > 0).then(|| counted(*errors, "error")),
        (spend.calls > 0)
            .then(|| format!("{}, cost {}", counted(spend.calls, "call"), cost(spend))),
    ];
    bar.set_position((*trials).into());
    bar.set_message(Vec::from_iter(parts.into_iter().flatten()).join(" · "));
}
