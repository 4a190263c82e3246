use std::io;

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

/// A JSON list whose items are made as they are written.
pub(super) struct LazyList<F>(pub(super) F);

impl<F, I, T> Serialize for LazyList<F>
where
    F: Fn() -> I,
    I: Iterator<Item = io::Result<T>>,
    T: Serialize,
{
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for item in self.0() {
            list.serialize_element(&item.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
