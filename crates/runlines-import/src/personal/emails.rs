//! Finding email addresses.

use linkify::{LinkFinder, LinkKind};

use super::{Found, Kind};

/// RFC 2606.
const RESERVED: [&str; 7] =
    ["example.com", "example.net", "example.org", "example", "test", "invalid", "localhost"];
/// As in `logo@2x.png`.
const FILE_ENDINGS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "svg", "webp"];

pub(super) fn find(text: &str) -> Vec<Found> {
    let signs = text.match_indices('@').chain(text.match_indices("%40"));
    signs.filter_map(|(at, sign)| around(text, at, at + sign.len())).collect()
}

/// Scripts without letter case are left out, since they are written with no space before an address.
fn is_letter_or_digit(c: char) -> bool {
    c.is_ascii_digit() || c.is_lowercase() || c.is_uppercase()
}

fn around(text: &str, sign: usize, after_sign: usize) -> Option<Found> {
    let before = &text[text.floor_char_boundary(sign.saturating_sub(128))..sign];
    let head = before.trim_end_matches(|c| is_letter_or_digit(c) || "._+-'%".contains(c));
    let mut local = &before[head.len()..];
    if head.ends_with('\\') {
        local = local.strip_prefix(['n', 'r', 't']).unwrap_or(local);
    }
    let local = local.rsplit("..").next()?.trim_start_matches(['.', '\'', '-', '_']);
    let after = &text[after_sign..text.floor_char_boundary(after_sign + 255)];
    let domain = after.split(|c| !is_letter_or_digit(c) && !".-".contains(c)).next()?;
    let domain = domain.split("..").next()?;
    // Two dashes are a dash in prose, but also start an international name.
    let domain = if domain.contains("xn--") { domain } else { domain.split("--").next()? };
    let domain = domain.trim_end_matches(['.', '-']);

    let value = format!("{local}@{domain}").to_lowercase().replace("%2b", "+");
    let (_, top) = value.rsplit_once('.')?;
    let is_reserved =
        |name: &&str| value.strip_suffix(name).is_some_and(|rest| rest.ends_with(['@', '.']));
    let is_login =
        head.ends_with("://") || (local == "git" && after[domain.len()..].starts_with(':'));
    if is_login
        || RESERVED.iter().any(is_reserved)
        || FILE_ENDINGS.contains(&top)
        || !top.starts_with(char::is_alphabetic)
    {
        return None;
    }
    LinkFinder::new().kinds(&[LinkKind::Email]).links(&value).next()?;
    Some(Found { kind: Kind::Email, at: sign - local.len()..after_sign + domain.len(), value })
}
