//! Markdown from users and models. Only this file makes HTML outside a template.

use std::ops::Range;

use minijinja::HtmlEscape;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, html};

const DEEPEST_NESTING: i32 = 24;

/// A stretch of the source to mark.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Highlight {
    pub(super) range: Range<usize>,
    pub(super) class: &'static str,
    /// Given to the first mark that is drawn for it.
    pub(super) id: Option<String>,
}

/// HTML in `text` stays text, only web and mail addresses become links, and no image is fetched.
pub fn markdown(text: &str) -> String {
    highlighted(text, Vec::new())
}

/// `text` as it was said, and rendered too if it has any Markdown. Only the first has the ids.
pub(super) fn both_forms(text: &str, mut highlights: Vec<Highlight>) -> (String, Option<String>) {
    let exact = marked(text, 0..text.len(), &mut highlights);
    let is_plain = parse(text).all(|event| {
        use Event::{End, SoftBreak, Start, Text};
        matches!(event, Text(_) | SoftBreak | Start(Tag::Paragraph) | End(TagEnd::Paragraph))
    });
    (exact, (!is_plain).then(|| highlighted(text, highlights)))
}

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

fn highlighted(text: &str, mut highlights: Vec<Highlight>) -> String {
    let parser = parse(text);
    // A definition would vanish from the page, and a reader must see all that was said.
    let has_definitions = parser.reference_definitions().iter().next().is_some();
    let events: Vec<_> = parser.into_offset_iter().collect();
    if has_definitions || depth(&events) > DEEPEST_NESTING {
        return format!("<p>{}</p>", marked(text, 0..text.len(), &mut highlights));
    }
    let mut link_ends = Vec::new();
    let safe = events.into_iter().map(|(event, range)| {
        let mut words = |shown: &str| {
            let start = text[range.clone()].find(shown).map(|start| range.start + start);
            let place = start.map_or(range.clone(), |start| start..start + shown.len());
            marked(shown, place, &mut highlights)
        };
        let html = match event {
            Event::Text(shown) | Event::Html(shown) | Event::InlineHtml(shown) => words(&shown),
            Event::Code(shown) => format!("<code>{}</code>", words(&shown)),
            Event::SoftBreak | Event::HardBreak => "<br>".into(),
            Event::Start(Tag::HtmlBlock) => "<p>".into(),
            Event::Start(Tag::Heading { .. }) => r#"<p class="heading">"#.into(),
            Event::End(TagEnd::HtmlBlock | TagEnd::Heading(_)) => "</p>".into(),
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                let (start, end) = link(&format!("{scheme}{dest_url}"));
                link_ends.push(end);
                start
            }
            Event::Start(Tag::Image { dest_url, .. }) => {
                link_ends.push(format!("]({})", HtmlEscape(&dest_url)));
                "![".into()
            }
            Event::End(TagEnd::Link | TagEnd::Image) => link_ends.pop().unwrap_or_default(),
            other => return other,
        };
        Event::InlineHtml(html.into())
    });
    let mut page = String::new();
    html::push_html(&mut page, safe);
    // The text's own tags are escaped by now. With a tab stop, the keyboard can scroll a wide table.
    page.replace("<table>", r#"<table tabindex="0">"#)
}

fn depth(events: &[(Event<'_>, Range<usize>)]) -> i32 {
    let depths = events.iter().scan(0, |depth, (event, _)| {
        *depth += i32::from(matches!(event, Event::Start(_)));
        *depth -= i32::from(matches!(event, Event::End(_)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// What goes before and after a link's words.
fn link(address: &str) -> (String, String) {
    let is_safe = ["https://", "http://", "mailto:"].iter().any(|safe| address.starts_with(safe));
    let address = HtmlEscape(address);
    match is_safe {
        true => {
            (format!(r#"<a href="{address}" title="{address}" rel="noreferrer">"#), "</a>".into())
        }
        false => ("[".into(), format!("]({address})")),
    }
}

/// `shown`, escaped. It stands at `place` in the source, and is marked whole unless it is a copy.
pub(super) fn marked(shown: &str, place: Range<usize>, highlights: &mut [Highlight]) -> String {
    let is_copy = shown.len() == place.len();
    let ends = highlights.iter().flat_map(|mark| [mark.range.start, mark.range.end]);
    let inner = ends.filter(|end| is_copy && place.contains(end)).map(|end| end - place.start);
    let mut cuts: Vec<_> = inner.filter(|cut| shown.is_char_boundary(*cut)).collect();
    cuts.extend([0, shown.len()]);
    cuts.sort_unstable();
    cuts.dedup();
    let mut html = String::new();
    for cut in cuts.windows(2) {
        let part = if is_copy { place.start + cut[0]..place.start + cut[1] } else { place.clone() };
        let mut open = 0;
        for mark in &mut *highlights {
            if mark.range.start < part.end && part.start < mark.range.end {
                let id = mark.id.take().map(|id| format!(r#" id="{}""#, HtmlEscape(&id)));
                html += &format!(r#"<mark class="{}"{}>"#, mark.class, id.unwrap_or_default());
                open += 1;
            }
        }
        html += &format!("{}{}", HtmlEscape(&shown[cut[0]..cut[1]]), "</mark>".repeat(open));
    }
    html
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_unsafe_addresses_stay_text() {
        let hostile = [
            "<script>alert(1)</script>",
            "a <img src=x onerror=alert(1)> b",
            "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;x) <data:text/html,x>",
            "![a](https://example.com/a.png)",
            "```\"><img src=x>\n<img src=x>\n```",
            &">".repeat(5000),
        ];
        for text in hostile {
            let html = markdown(text);
            let is_active = ["<script", "<img", "<a ", "<blockquote"].map(|tag| html.contains(tag));
            assert_eq!(is_active, [false; 4], "{html}");
        }
        assert!(markdown("[a](https://x.org/\"onclick=\"y)").contains("&quot;onclick=&quot;y\""));
    }

    #[test]
    fn nothing_that_was_said_vanishes() {
        assert!(markdown("Fine.\n\n[secret]: 1234").contains("[secret]: 1234"));
        assert!(markdown("<!-- aside -->").contains("&lt;!-- aside --&gt;"));
    }

    #[test]
    fn a_highlight_crosses_emphasis_and_has_one_id() {
        let mark = Highlight { range: 3..13, class: "fail", id: Some("q".into()) };
        assert_eq!(
            highlighted("It is **$49** now", vec![mark]),
            "<p>It <mark class=\"fail\" id=\"q\">is </mark><strong><mark class=\"fail\">$49</mark></strong> now</p>\n"
        );
    }
}
