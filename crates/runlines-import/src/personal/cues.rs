//! What the words beside a number, or its field's name, say that it is.

use super::Kind;

const PHONE: &[&str] = &[
    "phone",
    "phones",
    "telephone",
    "tel",
    "mobile",
    "cell",
    "cellphone",
    "fax",
    "landline",
    "msisdn",
    "whatsapp",
    "sms",
    "telefon",
    "teléfono",
    "telefono",
    "téléphone",
    "phonenumber",
];
/// In a sentence these mean a phone, and as a field's name they do not.
const PHONE_IN_TEXT: &[&str] =
    &["call", "ring", "dial", "text", "reach", "reached", "contact", "messages", "office", "desk"];
const CARD: &[&str] = &["card", "cc", "pan", "visa", "mastercard", "amex", "cardnumber"];
const NATIONAL_ID: &[&str] = &[
    "ssn",
    "itin",
    "nino",
    "aadhaar",
    "aadhar",
    "cpf",
    "dni",
    "bsn",
    "pesel",
    "personnummer",
    "passport",
];
const NATIONAL_ID_PAIRS: [(&str, &str); 6] = [
    ("social", "security"),
    ("social", "insurance"),
    ("national", "insurance"),
    ("national", "id"),
    ("tax", "id"),
    ("id", "card"),
];
/// These may stand between such a word and its number.
const LINKING: &[&str] = &[
    "is", "was", "s", "it", "at", "on", "to", "me", "us", "my", "back", "number", "numbers", "num",
    "no", "nr", "n",
];

/// By the words that `before` ends with.
pub(super) fn before(before: &str) -> Option<Kind> {
    let near = before[before.ceil_char_boundary(before.len().saturating_sub(48))..].to_lowercase();
    let words: Vec<_> =
        near.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let linking = words.iter().rev().take_while(|word| LINKING.contains(word)).count();
    let (words, linking) = words.split_at(words.len() - linking);
    let is_phone = linking.windows(2).any(|pair| pair == ["my", "number"])
        || words.last().is_some_and(|word| PHONE_IN_TEXT.contains(word));
    of_last(words).or(is_phone.then_some(Kind::Phone))
}

/// A label may follow a phone number, as in `555 0100 (mobile)`.
pub(super) fn is_phone_label(after: &str) -> bool {
    let mut words = after.trim_start_matches([' ', '-', '(']).split(|c: char| !c.is_alphabetic());
    let label = words.next().unwrap_or_default();
    // In `1234567 mobile users` it is no label.
    let rest = after.split_once(label).map_or("", |(_, rest)| rest);
    let is_last =
        !rest.trim_start_matches(' ').starts_with(|c: char| c.is_alphanumeric() || c == ':');
    let label = label.to_lowercase();
    is_last && (PHONE.contains(&&*label) || label == "office")
}

/// By a field's name, such as `customerPhone` or `card_number`.
pub(super) fn field(name: &str) -> Option<Kind> {
    let mut spaced = String::new();
    for (previous, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphabetic());
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !LINKING.contains(word)).collect();
    of_last(&words)
}

fn of_last(words: &[&str]) -> Option<Kind> {
    match words {
        [.., first, second] if NATIONAL_ID_PAIRS.contains(&(*first, *second)) => {
            Some(Kind::NationalId)
        }
        [.., last] if NATIONAL_ID.contains(last) => Some(Kind::NationalId),
        [.., last] if PHONE.contains(last) => Some(Kind::Phone),
        [.., last] if CARD.contains(last) => Some(Kind::Card),
        _ => None,
    }
}
