//! JSON as other programs really write it.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses `bytes`, with U+FFFD for invalid UTF-8 and for half of a surrogate pair. Python and
/// JavaScript write such a half when a string was cut in the middle of an emoji.
pub fn from_slice_lossy<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(bytes).or_else(|_| {
        serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(bytes)))
    })
}

fn without_lone_surrogates(text: &str) -> String {
    let unit = |at: &str| u16::from_str_radix(at.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), text.trim_start_matches('\u{feff}'));
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let length = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => 6,
            _ => escape.ceil_char_boundary(2),
        };
        let is_lone = length == 6;
        mended.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}

/// Whether there is any text in `value`, at any depth.
pub fn has_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => items.iter().any(has_text),
        Value::Object(members) => members.values().any(has_text),
        _ => false,
    }
}

/// Follows a dotted path. A key that itself contains dots is tried first.
pub(crate) fn nested<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.get(path).or_else(|| {
        let (key, rest) = path.split_once('.')?;
        nested(value.get(key)?, rest)
    })
}

/// As `nested`, through every item of the lists on the way. A list at the end gives itself and its
/// items. `null` is no value.
pub(crate) fn values_at<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    match (value, value.get(path), path.split_once('.')) {
        (Value::Array(items), ..) => items.iter().flat_map(|item| values_at(item, path)).collect(),
        (_, Some(found), _) => {
            let all = [found].into_iter().chain(found.as_array().into_iter().flatten());
            all.filter(|value| !value.is_null()).collect()
        }
        (_, None, Some((key, rest))) => value.get(key).map_or(Vec::new(), |v| values_at(v, rest)),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_becomes_a_replacement_character() {
        let read = |json: &[u8]| from_slice_lossy::<String>(json).unwrap();
        assert_eq!(
            read(br#""a\ud83d b\ude00 \ud83d\ude00 \\ud83d \n""#),
            "a\u{fffd} b\u{fffd} 😀 \\ud83d \n"
        );
        assert_eq!(read(b"\xef\xbb\xbf\"caf\xe9\""), "caf\u{fffd}");
        assert!(from_slice_lossy::<String>(b"\"a\\").is_err());
    }
}
