use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use runlines_core::suite::CaseId;
use serde_json::Value;

use super::Key;
use super::key::{as_list, slot};
use super::splice::splice;
use crate::error::{Mark, Source};
use crate::files::{decode, read_bytes};
use crate::load::load_placed;
use crate::user_file::UserFile;
use crate::yaml::{self, Kind, Node, Style};
use crate::{LoadError, LoadOptions, load_text};

/// A suite file that is being changed. A change that would alter any other value, as one inside a
/// YAML anchor can, is refused and leaves the text as it was.
#[derive(Debug)]
pub struct Editor {
    path: PathBuf,
    on_disk: Vec<u8>,
    text: String,
    cases: Vec<(CaseId, Vec<Key>)>,
    lock: Option<UserFile>,
}

impl Editor {
    /// For a change that waits for no model and no user: other writers wait until it is saved.
    pub fn open_locked(path: &Path) -> Result<Self, LoadError> {
        let lock = Some(lock(path)?);
        Ok(Self { lock, ..Self::open(path)? })
    }

    pub fn open(path: &Path) -> Result<Self, LoadError> {
        let on_disk = read_bytes(path)?;
        let text = decode(&on_disk, path)?;
        // With stand-ins for the models, so that a suite that only lacks a role can be given one.
        let load = |defaults_as_case| {
            load_placed(
                text.clone(),
                path,
                &LoadOptions { mock: true, defaults_as_case, ..Default::default() },
            )
        };
        // A suite that has only rules can be given its first case.
        let (loaded, marks) = load(false).or_else(|error| load(true).map_err(|_| error))?;
        let mut editor =
            Self { path: path.to_owned(), on_disk, text, cases: Vec::new(), lock: None };
        let mut entries = Vec::new();
        list_entries(&editor.parse(&editor.text)?.0, &[], &mut entries);
        entries.sort_by_key(|(at, _)| at.start);
        for (case, mark) in loaded.suite.cases.iter().zip(marks).filter(|(_, at)| at.source == 0) {
            if let Ok(index) = entries.binary_search_by_key(&mark.start, |(at, _)| at.start) {
                editor.cases.push((case.id.clone(), entries[index].1.clone()));
            }
        }
        Ok(editor)
    }

    /// The path of a case's entry when the file was opened, such as `queries`, 3. `None` for a case
    /// that has no entry of its own, as a table's row.
    pub fn case_path(&self, id: &CaseId) -> Option<Vec<Key>> {
        self.cases.iter().find(|(case, _)| case == id).map(|(_, path)| path.clone())
    }

    /// What the file itself has at a path, without anything inherited from `defaults`.
    pub fn get(&self, path: &[Key]) -> Option<Value> {
        let (_, mut document) = self.parse(&self.text).ok()?;
        Some(slot(&mut document, path)?.take()).filter(|value| !value.is_null())
    }

    /// Sets a value, and makes the maps on the way to it.
    pub fn set(&mut self, path: &[Key], value: impl Into<Value>) -> Result<(), LoadError> {
        let (root, mut wanted) = self.parse(&self.text)?;
        *slot(&mut wanted, path)
            .ok_or_else(|| self.refusal(path, "the file has another kind of value there"))? =
            value.into();
        let changed = splice(&self.text, &root, path, &wanted).map(|splice| {
            let newline =
                ["\r\n", "\n", "\r"].into_iter().find(|ending| self.text.contains(ending));
            let mut text = self.text.clone();
            text.replace_range(splice.range, &splice.text.replace('\n', newline.unwrap_or("\n")));
            text
        });
        let reads_as_wanted =
            |text: &String| self.parse(text).is_ok_and(|(_, read)| read == wanted);
        // A block of text at the very end needs a newline that the file may lack.
        let mut attempts = changed.into_iter().flat_map(|text| [text.clone(), text + "\n"]);
        let why = "other values would change too, as they do when a YAML anchor is shared";
        self.text = attempts.find(reads_as_wanted).ok_or_else(|| self.refusal(path, why))?;
        Ok(())
    }

    /// Adds an item to a list, and makes the list if it is missing. A list that a case gets this way
    /// replaces the one that it inherited from `defaults`.
    pub fn append(&mut self, path: &[Key], value: impl Into<Value>) -> Result<(), LoadError> {
        let length =
            as_list(&mut self.get(path).unwrap_or_default()).map_or(0, |items| items.len());
        self.set(&[path, &[Key::Index(length)]].concat(), value)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Replaces the file in one step, unless the result does not load or someone else changed it.
    /// Gives the name of its backup.
    pub fn save(&mut self) -> Result<Option<PathBuf>, LoadError> {
        load_text(&self.text, &self.path)?;
        let file = self.lock.take().map_or_else(|| lock(&self.path), Ok)?;
        if read_bytes(&self.path)? != self.on_disk {
            return Err(changed_meanwhile(&self.path));
        }
        let bytes = encoded(&self.text, &self.on_disk);
        let backup = file.write_with_backup(&bytes).map_err(unwritten(&self.path))?;
        self.on_disk = bytes;
        Ok(backup)
    }

    fn parse(&self, text: &str) -> Result<(Node, Value), LoadError> {
        let parsed = yaml::parse(text).and_then(|root| Ok((root.clone(), root.read()?)));
        parsed.map_err(|problem| {
            problem.render(&[Source { path: self.path.clone(), text: text.to_owned() }])
        })
    }

    fn refusal(&self, path: &[Key], why: &str) -> LoadError {
        let step = |key: &Key| match key {
            Key::Name(name) => name.clone(),
            Key::Index(index) => index.to_string(),
        };
        let path = path.iter().map(step).collect::<Vec<_>>().join(".");
        LoadError::new(
            &self.path,
            None,
            format!("`{path}` cannot be set: {why}\nhint: make this change by hand"),
        )
    }
}

/// Where each entry of a list of cases is written, with its path.
fn list_entries(node: &Node, path: &[Key], entries: &mut Vec<(Mark, Vec<Key>)>) {
    for name in ["personas", "scenarios", "queries", "tests", "tasks"] {
        let Some(list) = node.get(name).filter(|list| list.style != Style::Alias) else { continue };
        for (index, item) in list.items().iter().enumerate() {
            let index = matches!(list.kind, Kind::List(_)).then_some(Key::Index(index));
            let path: Vec<_> = path.iter().cloned().chain([name.into()]).chain(index).collect();
            list_entries(item, &path, entries);
            entries.push((item.at, path));
        }
    }
}

/// Replaces a user's text file, in the encoding that it has, if it still contains `before`.
pub fn replace_text(path: &Path, before: &str, after: &str) -> Result<(), LoadError> {
    let (file, on_disk) = (lock(path)?, read_bytes(path)?);
    if decode(&on_disk, path)? != before {
        return Err(changed_meanwhile(path));
    }
    file.write_with_backup(&encoded(after, &on_disk)).map(drop).map_err(unwritten(path))
}

fn lock(path: &Path) -> Result<UserFile, LoadError> {
    UserFile::lock(path).map_err(unwritten(path))
}

fn unwritten(path: &Path) -> impl Fn(std::io::Error) -> LoadError {
    move |error| LoadError::new(path, None, format!("is left as it is: {error}"))
}

fn changed_meanwhile(path: &Path) -> LoadError {
    LoadError::new(path, None, "was changed by something else meanwhile, so it is left as it is")
}

fn encoded(text: &str, like: &[u8]) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(like).unzip();
    let mut bytes = like[..mark.unwrap_or(0)].to_vec();
    match encoding {
        Some(e) if e == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        Some(e) if e == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    bytes
}
