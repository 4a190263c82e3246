use std::path::PathBuf;

use runlines_suite::{LoadError, LoadOptions, Loaded, load_with};
use tempfile::TempDir;

pub(crate) struct Folder(pub TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn load(&self, text: &str, options: &LoadOptions) -> Result<Loaded, LoadError> {
        load_with(&self.write("suite.yaml", text), options)
    }
}

pub(crate) fn loaded(text: &str) -> Loaded {
    runlines_suite::load_text(text, "suite.yaml".as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn refusal(text: &str) -> String {
    runlines_suite::load_text(text, "suite.yaml".as_ref()).expect_err(text).to_string()
}

pub(crate) fn ids(loaded: &Loaded) -> Vec<&str> {
    loaded.suite.cases.iter().map(|case| case.id.0.as_str()).collect()
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
