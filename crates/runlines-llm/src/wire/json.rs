//! What every format's reader does with JSON.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Failure> {
    runlines_core::json::from_slice_lossy(json).map_err(Failure::malformed)
}

pub(super) fn refuse_error(error: Option<Value>) -> Result<(), Failure> {
    let error = error.filter(|error| !error.is_null() && *error != false && *error != "");
    error.map_or(Ok(()), |error| Err(Failure::of_error(None, &error)))
}

/// The members of an object that have a value.
pub(super) fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let all = object.as_object().into_iter().flatten();
    all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value))
}

/// A token count, which is 0 if it is missing.
pub(super) fn count(value: &Value) -> u64 {
    value.as_f64().unwrap_or(0.0) as u64
}
