use std::io;
use std::sync::{Arc, LazyLock};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use runlines_core::text::excerpt;
use serde::Serialize;
use serde_json::json;

use super::files::file;
use crate::words::{dollars, duration, percent};

const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The templates. Every value is escaped, unless a template marks it `safe`.
#[derive(Clone)]
pub struct Pages(Arc<Environment<'static>>);

impl Pages {
    /// A debug build reads them again, so that an edit shows on the next page.
    pub fn load() -> Self {
        static LOADED: LazyLock<Pages> = LazyLock::new(Pages::new);
        if cfg!(debug_assertions) { Self::new() } else { LOADED.clone() }
    }

    pub fn render(&self, template: &str, values: impl Serialize) -> io::Result<String> {
        let rendered = self.0.get_template(template).and_then(|page| page.render(Serde(values)));
        rendered.map_err(|error| io::Error::other(runlines_core::text::with_causes(&error)))
    }

    fn new() -> Self {
        let mut pages = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        pages.set_syntax(syntax.unwrap_or_default());
        pages.set_auto_escape_callback(|_| AutoEscape::Html);
        pages.set_undefined_behavior(UndefinedBehavior::Chainable);
        pages.set_loader(|name| Ok(file(name)));
        pages.add_function("inline", |name: &str| {
            Value::from_safe_string(file(name).unwrap_or_default().into())
        });
        pages.add_filter("percent", |share: Value| figure(share, percent));
        pages.add_filter("dollars", |amount: Value| figure(amount, dollars));
        pages.add_filter("duration", |ms: Value| figure(ms, duration));
        pages.add_filter("grouped", |count: Value| figure(count, grouped));
        pages.add_filter("counted", |count: Value, noun: &str| {
            let ending = if count == Value::from(1) { "" } else { "s" };
            format!("{} {noun}{ending}", figure(count, grouped))
        });
        pages.add_filter("excerpt", |text: Value, most: usize| {
            excerpt(text.as_str().unwrap_or_default(), most)
        });
        pages.add_filter("in_url", |part: Value| in_url(&part.to_string()));
        Self(pages.into())
    }
}

/// A page of the app around HTML that the caller vouches for. `body` contains `<main id="main">`.
pub fn shell(title: &str, head: &str, body: &str) -> io::Result<String> {
    Pages::load().render("app/shell.html", json!({"title": title, "head": head, "body": body}))
}

/// `text` as one part of an address.
pub fn in_url(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_URL).to_string()
}

/// What is not known is never shown as a number.
fn figure(value: Value, show: fn(f64) -> String) -> String {
    f64::try_from(value).map_or("–".into(), show)
}

fn grouped(count: f64) -> String {
    let mut digits = format!("{count:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well_and_an_unknown_one_is_no_number() {
        let counts = [0.0, 999.0, 1000.0, 100_000.0, 1_234_567.0].map(grouped);
        assert_eq!(counts, ["0", "999", "1,000", "100,000", "1,234,567"]);
        assert_eq!([0.2, 999.7, 180_000.0].map(duration), ["<1 ms", "1.0 s", "3 min"]);
        assert_eq!(figure(Value::from(()), percent), "–");
    }
}
