//! A page's bytes as text for a model.

use encoding_rs::{Encoding, UTF_8};
use html5gum::{DefaultEmitter, Token, Tokenizer};

const MAX_CHARS: usize = 8000;
const HIDDEN: [&str; 5] = ["script", "style", "noscript", "template", "iframe"];
const BLOCKS: &str = "title p div br hr li ul ol dt dd tr table pre blockquote h1 h2 h3 h4 h5 h6 \
    section article header footer nav main aside form option figcaption";

pub(super) fn is_text(content_type: &str) -> bool {
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let kinds = ["json", "xml", "javascript", "yaml", "toml"];
    media_type.starts_with("text/") || kinds.iter().any(|kind| media_type.ends_with(kind))
}

pub(super) fn text(body: &[u8], content_type: &str) -> String {
    let charset = content_type.split("charset=").nth(1).and_then(|rest| rest.split(';').next());
    let encoding = charset.and_then(|name| Encoding::for_label(name.replace('"', "").as_bytes()));
    let text = encoding.unwrap_or(UTF_8).decode(body).0;
    let text = if content_type.contains("html") { readable(&text).into() } else { text };
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}\n[cut at {MAX_CHARS} characters]", &text[..end]),
        None => text.into_owned(),
    }
}

/// The title and the visible text, a block a line. It builds no tree, so nesting costs nothing.
fn readable(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut hidden, mut preformatted) = (String::new(), 0_usize, false);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        let (name, opens) = match token {
            Token::StartTag(tag) => (tag.name, true),
            Token::EndTag(tag) => (tag.name, false),
            Token::String(words) if hidden == 0 => {
                match preformatted {
                    true => text.push_str(&String::from_utf8_lossy(&words)),
                    false => push_collapsed(&mut text, &String::from_utf8_lossy(&words)),
                }
                continue;
            }
            _ => continue,
        };
        let name = String::from_utf8_lossy(&name);
        preformatted = if name == "pre" { opens } else { preformatted };
        if HIDDEN.contains(&&*name) {
            hidden = if opens { hidden + 1 } else { hidden.saturating_sub(1) };
        } else if BLOCKS.split(' ').any(|block| block == name) {
            text.truncate(text.trim_end().len());
            text.push('\n');
        } else if name == "td" || name == "th" {
            push_collapsed(&mut text, " ");
        }
    }
    text.trim().to_owned()
}

fn push_collapsed(text: &mut String, words: &str) {
    for c in words.chars() {
        if !c.is_whitespace() {
            text.push(c);
        } else if !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}
