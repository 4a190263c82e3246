//! The values of a record, any of which may be absent, null or of another type.

use serde_json::Value;

use crate::diagnose::Line;

pub(super) struct LabTurn<'a> {
    pub(super) line: Line,
    pub(super) metadata: &'a Value,
    /// With the round that it is about.
    pub(super) evaluation: Option<(String, u32)>,
}

pub(super) fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite())
}

pub(super) fn text(value: &Value) -> Option<String> {
    let text = Some(value).filter(|value| !value.is_null()).map(runlines_core::text::text_of)?;
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub(super) fn word(value: &Value) -> Option<String> {
    text(value).map(|text| text.to_lowercase())
}
