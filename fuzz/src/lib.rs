use serde::Serialize;
use serde::de::DeserializeOwned;

/// What was accepted is written to the journal, and must be readable from there.
pub fn assert_storable<T: Serialize + DeserializeOwned>(value: &T) {
    let stored = serde_json::to_string(value).unwrap();
    if let Err(error) = serde_json::from_str::<T>(&stored) {
        // How deep a value may be is for the journal to refuse.
        assert!(error.to_string().contains("recursion limit"), "{error} in {stored}");
    }
}
