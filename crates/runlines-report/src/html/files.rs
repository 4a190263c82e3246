//! What `pages/` contains. It is part of the binary, and a debug build prefers what is on disk.

use std::borrow::Cow;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../pages/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "assets/app.js",
    "assets/base.css",
    "assets/keys.js",
    "assets/label.js",
    "assets/report.js",
    "assets/run.css",
    "assets/talk.css",
    "app/compare.html",
    "app/experiments.html",
    "app/label.html",
    "app/message.html",
    "app/run.html",
    "app/runs.html",
    "app/search.html",
    "app/shell.html",
    "app/trial.html",
    "parts/bits.html",
    "parts/cases.html",
    "parts/change.html",
    "parts/charts.html",
    "parts/chat.html",
    "parts/checks.html",
    "parts/experiments.html",
    "parts/front.html",
    "parts/pair.html",
    "parts/rules.html",
    "parts/search.html",
    "parts/trial.html",
    "parts/variants.html",
    "layout.html",
    "report.html",
    "search.html",
];

pub(super) fn file(name: &str) -> Option<Cow<'static, str>> {
    let (name, embedded) = FILES.iter().find(|(known, _)| *known == name)?;
    #[cfg(debug_assertions)]
    if let Ok(text) =
        std::fs::read_to_string(format!("{}/pages/{name}", env!("CARGO_MANIFEST_DIR")))
    {
        return Some(text.into());
    }
    let _ = name;
    Some(Cow::Borrowed(embedded))
}

/// The media type and text of a stylesheet or script.
pub fn asset(name: &str) -> Option<(&'static str, Cow<'static, str>)> {
    let media_type = match name.ends_with(".css") {
        true => "text/css; charset=utf-8",
        false => "text/javascript; charset=utf-8",
    };
    Some((media_type, file(&format!("assets/{name}"))?))
}
