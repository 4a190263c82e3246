//! The facts that code can find in a prompt's edit, and not in what its owner wrote.

use std::collections::HashSet;
use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

use super::identifiers::{Identifier, Kind, Sources};

/// The first choice matches a list's numbering, so that the second does not.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?m)^\s*\d{1,2}[.)]\s|(?:^|[^\p{Latin}\d_\n])(?<number>\d+(?:[-.,:/]\d+)*)";
    Regex::new(source).expect("it is a constant")
});

/// The first link, email address or number in `text` that is in none of `sources`, such as
/// `the number 30`.
pub fn first_new_fact(text: &str, sources: &[&str]) -> Option<String> {
    let mut known = Sources::default();
    sources.iter().for_each(|source| known.add(source));
    let is_known = |kind, text: &str| known.contain(&Identifier { kind, text: text.into() });
    for link in LinkFinder::new().url_must_have_scheme(false).links(text) {
        let kind = if *link.kind() == LinkKind::Email { Kind::Email } else { Kind::Link };
        if !is_known(kind, link.as_str()) {
            return Some(format!("the {} {}", kind.name(), link.as_str()));
        }
    }
    let plain = |number: &str| number.trim_end_matches(".00").replace(',', "");
    let stated: HashSet<_> =
        sources.iter().flat_map(|source| numbers_in(source)).map(plain).collect();
    let new = numbers_in(text).find(|number| {
        let is_grouped_otherwise = number.contains('-') && is_known(Kind::Id, number);
        !stated.contains(&plain(number)) && !is_grouped_otherwise
    });
    new.map(|number| format!("the number {number}"))
}

fn numbers_in(text: &str) -> impl Iterator<Item = &str> {
    NUMBER.captures_iter(text).filter_map(|found| Some(found.name("number")?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_source_states_is_new() {
        let sources =
            ["Returns take 30 days, up to $1,000.00.", "Call 555 0142 or see shop.example/help."];
        let new = |text| first_new_fact(text, &sources);
        let known = "1. Call get_order_v2.\n2) Give 555-0142, https://shop.example/help, $1000 and the 30-day limit.";
        assert_eq!(new(known), None);
        assert_eq!(new("Allow 60 days.").as_deref(), Some("the number 60"));
        assert_eq!(new("Call 555-0199.").as_deref(), Some("the number 555-0199"));
        assert_eq!(new("We are at 12 Mill Lane.").as_deref(), Some("the number 12"));
        assert_eq!(new("See shop.example/pay.").as_deref(), Some("the link shop.example/pay"));
        assert_eq!(
            new("Write to a@shop.example").as_deref(),
            Some("the email address a@shop.example")
        );
    }
}
