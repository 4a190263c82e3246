use serde_json::Value;

/// One step of a path into a file: `"queries".into()` or `0.into()`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Name(String),
    Index(usize),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// The value at a path, made on the way where it is missing. An index may be one past the end.
pub(super) fn slot<'a>(root: &'a mut Value, path: &[Key]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |value, key| match key {
        Key::Name(name) => (value.is_null() || value.is_object()).then(|| &mut value[name]),
        Key::Index(index) => {
            let items = as_list(value)?;
            if *index == items.len() {
                items.push(Value::Null);
            }
            items.get_mut(*index)
        }
    })
}

/// As the loader reads it: a single value is a list of one.
pub(super) fn as_list(value: &mut Value) -> Option<&mut Vec<Value>> {
    if !value.is_array() {
        *value = Some(value.take()).into_iter().filter(|item| !item.is_null()).collect();
    }
    value.as_array_mut()
}
