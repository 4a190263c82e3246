//! Values that wait outside memory until a whole file is read.

use std::cell::RefCell;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

trait Storage: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Storage for T {}

pub(crate) struct Spool {
    storage: RefCell<Box<dyn Storage>>,
    length: u64,
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Place {
    start: u64,
    pub length: usize,
}

impl Spool {
    /// The file has no name, so that it is gone however the process ends.
    pub(crate) fn on_disk(folder: &Path) -> io::Result<Self> {
        Ok(Self { storage: RefCell::new(Box::new(tempfile::tempfile_in(folder)?)), length: 0 })
    }

    pub(crate) fn in_memory() -> Self {
        Self { storage: RefCell::new(Box::new(Cursor::new(Vec::new()))), length: 0 }
    }

    pub(crate) fn push(&mut self, value: &impl Serialize) -> io::Result<Place> {
        let (bytes, storage) = (serde_json::to_vec(value)?, self.storage.get_mut());
        let place = Place { start: self.length, length: bytes.len() };
        storage.seek(SeekFrom::Start(place.start))?;
        storage.write_all(&bytes)?;
        self.length += bytes.len() as u64;
        Ok(place)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, place: Place) -> io::Result<T> {
        let (mut bytes, mut storage) = (vec![0; place.length], self.storage.borrow_mut());
        storage.seek(SeekFrom::Start(place.start))?;
        storage.read_exact(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}
