use std::path::{Path, PathBuf};

pub(super) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The README and each page under docs, with its text.
pub(super) fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs_err::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let files = docs.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    let with_text = |file: PathBuf| (file.clone(), fs_err::read_to_string(file).unwrap());
    files.chain([root().join("README.md")]).map(with_text).collect()
}

/// The fenced blocks of one language.
pub(super) fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}
