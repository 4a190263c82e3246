use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use ring::digest::{SHA256, digest};
use runlines_agent::Caller;
use runlines_core::env::Secrets;
use runlines_core::text::counted;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::base::State;
use super::{Knowledge, chunks, walk};
use crate::folder::ConfinedFolder;
use crate::store::{StoreError, words, write};

const MAX_NAMED_SKIPS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IngestOptions {
    pub patterns: Vec<String>,
    /// In characters.
    pub chunk_size: usize,
    pub chunk_overlap: usize,
}

impl Default for IngestOptions {
    fn default() -> Self {
        let patterns = ["*.py", "*.md", "*.txt"].map(String::from).into();
        Self { patterns, chunk_size: 1000, chunk_overlap: 200 }
    }
}

/// What an ingest did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Ingested {
    /// Files that were new or had changed.
    pub indexed: usize,
    pub unchanged: usize,
    pub removed: usize,
    /// Each file that matched and could not be read, and why.
    pub skipped: Vec<String>,
    pub chunks_created: usize,
    pub chunks_embedded: usize,
    pub note: Option<String>,
}

/// A folder to ingest, and the name that its files' names start with.
pub(super) struct Source {
    pub(super) folder: ConfinedFolder,
    pub(super) name: PathBuf,
}

impl Knowledge {
    /// Brings the store up to date with the folder at `path`, which may lie anywhere.
    /// If embedding fails, the text is kept, and the next ingest embeds only what is left.
    pub async fn ingest(
        &self,
        path: &Path,
        options: &IngestOptions,
    ) -> Result<Ingested, StoreError> {
        let open = || {
            let real = path.canonicalize()?;
            let workspace = self.workspace.canonicalize().ok();
            let within = workspace.and_then(|workspace| real.strip_prefix(workspace).ok());
            Ok(Source {
                folder: ConfinedFolder::open(&real)?,
                name: within.unwrap_or(&real).into(),
            })
        };
        let failed = |e: io::Error| StoreError::Open { path: path.into(), reason: e.to_string() };
        self.ingest_source(open().map_err(failed)?, options.clone(), &Caller::none()).await
    }

    pub(super) async fn ingest_source(
        &self,
        source: Source,
        options: IngestOptions,
        caller: &Caller<'_>,
    ) -> Result<Ingested, StoreError> {
        let IngestOptions { chunk_size, chunk_overlap, .. } = options;
        if chunk_overlap >= chunk_size {
            let why = format!("the overlap ({chunk_overlap}) must be below the chunk size");
            return Err(StoreError::Invalid(format!("{why} ({chunk_size})")));
        }
        let _alone = self.ingesting.lock().await;
        let secrets = self.secrets.clone();
        let mut report = self.with_db(move |db| index(db, &source, &options, &secrets)).await?;
        self.embed_missing(&mut report, caller).await?;
        Ok(report)
    }
}

fn index(
    db: &mut Connection,
    source: &Source,
    options: &IngestOptions,
    secrets: &Secrets,
) -> Result<Ingested, StoreError> {
    let wanted = walk::patterns(&options.patterns)?;
    let change = write(db)?;
    let mut unseen: HashMap<String, Vec<u8>> = change
        .prepare("SELECT name, digest FROM files")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let mut report = Ingested::default();
    for path in walk::documents(&source.folder, &wanted)? {
        let name = source.name.join(&path).to_string_lossy().into_owned();
        let text = match read_document(&source.folder, &path) {
            Ok(text) => secrets.hide(&text).into_owned(),
            Err(why) => {
                report.skipped.push(format!("{name}: {why}"));
                if unseen.remove(&name).is_some() {
                    report.removed += remove_file(&change, &name)?;
                }
                continue;
            }
        };
        let (size, overlap) = (options.chunk_size, options.chunk_overlap);
        let digest = digest(&SHA256, format!("{size} {overlap} {text}").as_bytes());
        if unseen.remove(&name).is_some_and(|known| known == digest.as_ref()) {
            report.unchanged += 1;
            continue;
        }
        let keep = "INSERT INTO files VALUES (?1, ?2) ON CONFLICT DO UPDATE SET digest = ?2";
        change.prepare_cached(keep)?.execute(params![name, digest.as_ref()])?;
        report.chunks_created += set_chunks(&change, &name, &chunks::split(&text, size, overlap))?;
        report.indexed += 1;
    }
    // A file that an ingest with other patterns added stays for as long as it exists.
    for name in unseen.keys().filter(|name| source.has_lost(Path::new(name))) {
        report.removed += remove_file(&change, name)?;
    }
    if report.chunks_created > State::read(&change)?.chunks as usize / 4 {
        // One segment is the fastest to search. After so large a change, merging costs little more.
        change.execute("INSERT INTO chunk_words (chunk_words) VALUES ('optimize')", [])?;
    }
    change.commit()?;
    Ok(report)
}

impl Source {
    fn has_lost(&self, name: &Path) -> bool {
        let within = name.strip_prefix(&self.name);
        within.is_ok_and(|path| path.is_relative() && !self.folder.0.is_file(path))
    }
}

fn read_document(folder: &ConfinedFolder, path: &Path) -> io::Result<String> {
    let text = folder.read_text(path)?;
    match text.contains('\0') {
        true => Err(io::Error::other("it is not text")),
        false => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

fn remove_file(db: &Connection, name: &str) -> rusqlite::Result<usize> {
    db.prepare_cached("DELETE FROM files WHERE name = ?")?.execute([name])
}

/// A chunk whose text is as it was keeps its row, and so its vector. Counts the new ones.
fn set_chunks(db: &Connection, file: &str, chunks: &[&str]) -> rusqlite::Result<usize> {
    let mut old: HashMap<String, Vec<i64>> = HashMap::new();
    let mut select = db.prepare_cached("SELECT content, id FROM chunks WHERE file = ?")?;
    for row in select.query_map([file], |row| row.try_into())? {
        let (content, id) = row?;
        old.entry(content).or_default().push(id);
    }
    let mut new = Vec::new();
    for (position, &content) in (0_i64..).zip(chunks) {
        if let Some(id) = old.get_mut(content).and_then(Vec::pop) {
            let mut reorder = db.prepare_cached("UPDATE chunks SET position = ? WHERE id = ?")?;
            reorder.execute([position, id])?;
        } else {
            let mut add = db.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?)")?;
            new.push((add.insert(params![file, position, content])?, content));
        }
    }
    for id in old.into_values().flatten() {
        db.prepare_cached("DELETE FROM chunks WHERE id = ?")?.execute([id])?;
    }
    // Apart from the rest, since FTS5 writes its buffer out whenever a trigger may run.
    let mut index = db.prepare_cached("INSERT INTO chunk_words (rowid, words) VALUES (?, ?)")?;
    for (id, content) in &new {
        index.execute(params![id, words::indexed(content)])?;
    }
    Ok(new.len())
}

impl fmt::Display for Ingested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { unchanged, removed, chunks_embedded, .. } = self;
        let (files, chunks) = (counted(self.indexed, "file"), self.chunks_created);
        write!(f, "{files} indexed, {unchanged} unchanged, {removed} removed; ")?;
        write!(f, "{}, {chunks_embedded} embedded.", counted(chunks, "new chunk"))?;
        for skipped in self.skipped.iter().take(MAX_NAMED_SKIPS) {
            write!(f, "\nSkipped {skipped}.")?;
        }
        if self.skipped.len() > MAX_NAMED_SKIPS {
            write!(f, "\nSkipped {} more.", self.skipped.len() - MAX_NAMED_SKIPS)?;
        }
        self.note.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}
