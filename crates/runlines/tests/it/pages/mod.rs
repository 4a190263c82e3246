//! The HTML report and the runs side of `serve`.

mod app;
mod in_chromium;
mod report;
mod shop;
mod viewer_in_chromium;
