//! What a server says that a call cost, when its reply is no usable chat reply.

use runlines_core::{Spend, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::event_stream;
use super::format::Format;
use super::reader::Reader;
use super::usage::Counts;

/// A body, or one event of a stream.
#[derive(Deserialize)]
struct Document {
    usage: Option<Counts>,
    error: Option<IgnoredAny>,
    response: Option<Nested>,
    /// Anthropic's first event, whose counts are not the last.
    message: Option<Nested>,
}

#[derive(Deserialize)]
struct Nested {
    usage: Option<Counts>,
}

/// The spend of a call that was accepted, from as much of its `body` as came. `format` is `None` for a
/// call that is no chat. `price` is given the usage and the cost that the server reported.
/// `None` if the server answered with nothing but an error.
pub fn read_bill(
    format: Option<Format>,
    body: &[u8],
    price: impl Fn(Option<Usage>, Option<f64>) -> Option<f64>,
) -> Option<Spend> {
    let parse = |json: &[u8]| serde_json::from_slice::<Document>(json).ok();
    let frames = event_stream::to_text(body);
    let lines = body.split(|byte| *byte == b'\n').chain(frames.lines().map(str::as_bytes));
    let events = lines.filter_map(|line| parse(line.strip_prefix(b"data:")?));
    let (mut usage, mut reported, mut is_whole, mut is_error) = (None, None, false, None);
    for document in parse(body).into_iter().chain(events) {
        is_error.get_or_insert(document.error.is_some());
        let last = document.usage.or(document.response.and_then(|inner| inner.usage));
        is_whole |= last.is_some();
        if let Some(counts) = last.or(document.message.and_then(|inner| inner.usage)) {
            let is_beside = format == Some(Format::Messages);
            let read = if is_beside { counts.beside(usage) } else { counts.inclusive() };
            (usage, reported) = (read.or(usage), counts.cost_usd().or(reported));
        }
    }
    if let Some(format @ (Format::Converse | Format::Gemini | Format::Ollama)) = format {
        (usage, is_whole) = Reader::usage_in(format, body);
    }
    if is_error == Some(true) && usage.is_none() && reported.is_none() {
        return None;
    }
    let spend = Spend::of_call(usage, price(usage, reported));
    let is_partial = usage.is_some() && !is_whole;
    Some(if is_partial { Spend { unpriced_calls: 1, uncounted_calls: 1, ..spend } } else { spend })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bill_is_as_whole_as_the_counts_that_came() {
        let bill = |api, body: &str| {
            let price = |usage: Option<Usage>, _| usage.map(|u| (u.input + u.output) as f64);
            read_bill(api, body.as_bytes(), price)
                .map(|s| (s.known_cost_usd, s.cost_usd().is_some()))
        };
        let start =
            "data: {\"message\": {\"usage\": {\"input_tokens\": 7, \"output_tokens\": 1}}}\n\n";
        let end = "data: {\"usage\": {\"output_tokens\": 5}}\r\n\r\n";
        assert_eq!(bill(Some(Format::Messages), start), Some((8.0, false)));
        assert_eq!(bill(Some(Format::Messages), &format!("{start}{end}")), Some((12.0, true)));
        assert_eq!(bill(None, r#"{"data": [], "usage": {"prompt_tokens": 3}}"#), Some((3.0, true)));
        assert_eq!(bill(Some(Format::Chat), r#"{"choices": [{"mess"#), Some((0.0, false)));
        assert_eq!(bill(Some(Format::Chat), r#"{"error": {"message": "busy"}}"#), None);
    }
}
