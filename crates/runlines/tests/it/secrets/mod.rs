//! Secrets reach checks, judges and the target, and no file or output.

mod every_command;
mod repeated;
mod restored;

use std::path::Path;

pub(crate) fn assert_absent_under(pieces: &[&str], path: &Path) {
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        entries.for_each(|entry| assert_absent_under(pieces, &entry.unwrap().path()));
    } else {
        let text = String::from_utf8_lossy(&fs_err::read(path).unwrap()).into_owned();
        assert_absent(pieces, &text, &path.display().to_string());
    }
}

#[track_caller]
fn assert_absent(pieces: &[&str], text: &str, place: &str) {
    for piece in pieces {
        let line = text.lines().find(|line| line.contains(piece));
        assert!(line.is_none(), "{piece} is in {place}: {line:?}");
    }
}
