use std::io;

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3Default;

use crate::event::CallKey;

/// Hashes JSON, which stays the same across machines and compilers, as stored keys must.
#[derive(Default)]
pub(crate) struct KeyHasher(Xxh3Default);

impl KeyHasher {
    pub(crate) fn of(value: &impl Serialize) -> CallKey {
        let mut hasher = Self::default();
        // Writing to a hasher cannot fail.
        let _ = serde_json::to_writer(&mut hasher, value);
        CallKey(hasher.0.digest())
    }
}

impl io::Write for KeyHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
