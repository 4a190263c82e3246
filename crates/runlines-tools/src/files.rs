use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use runlines_agent::{Caller, Fatal, Tool, ToolError, ToolProvider};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::catalog::{self, blocking};
use crate::folder::{ConfinedFolder, inside};

const MAX_WRITE_BYTES: usize = 5 << 20;
const MAX_LISTED: usize = 1000;

/// `fs_read`, `fs_write`, `fs_list` and `fs_delete`, confined to a workspace.
pub struct Files {
    workspace: PathBuf,
}

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: Option<String>,
}

impl Files {
    /// The folder is made on first use.
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace }
    }
}

#[async_trait]
impl ToolProvider for Files {
    async fn tools(&self) -> Result<Vec<Tool>, Fatal> {
        Ok(catalog::tools(&["fs_read", "fs_write", "fs_list", "fs_delete"]))
    }

    async fn call(&self, name: &str, given: Value, _: &Caller<'_>) -> Result<String, ToolError> {
        let Arguments { path, content } = catalog::arguments(name, given)?;
        let (name, workspace) = (name.to_owned(), self.workspace.clone());
        blocking(move || {
            let verb = name.trim_start_matches("fs_");
            let cannot = |error| ToolError(format!("cannot {verb} `{path}`: {error}"));
            let path = inside(&path).map_err(cannot)?;
            let folder = ConfinedFolder::create(&workspace).map_err(cannot)?;
            let done = match verb {
                "read" => folder.read_text(path),
                "write" => write(&folder, path, content),
                "list" => list(&folder, path),
                "delete" => delete(&folder, path),
                _ => return Err(catalog::unknown(&name)),
            };
            done.map_err(cannot)
        })
        .await
    }
}

fn write(folder: &ConfinedFolder, path: &Path, content: Option<String>) -> io::Result<String> {
    let content = content.ok_or_else(|| io::Error::other("`content` is missing"))?;
    if content.len() > MAX_WRITE_BYTES {
        return Err(io::Error::other(format!("the content is over {} MiB", MAX_WRITE_BYTES >> 20)));
    }
    folder.replace(path, &content)?;
    Ok(json!({"path": path, "bytes_written": content.len()}).to_string())
}

fn list(folder: &ConfinedFolder, path: &Path) -> io::Result<String> {
    let mut names = Vec::new();
    for entry in folder.0.read_dir(path)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let listed = names.iter().take(MAX_LISTED);
    let (directories, files): (Vec<_>, Vec<_>) =
        listed.partition(|name| folder.0.is_dir(path.join(name)));
    let mut listing =
        json!({"path": path, "directories": directories, "files": files, "count": names.len()});
    if names.len() > MAX_LISTED {
        listing["not_listed"] = (names.len() - MAX_LISTED).into();
    }
    Ok(listing.to_string())
}

fn delete(folder: &ConfinedFolder, path: &Path) -> io::Result<String> {
    match folder.0.symlink_metadata(path)?.is_dir() {
        true => folder.0.remove_dir(path)?,
        false => folder.0.remove_file(path)?,
    }
    Ok(json!({"path": path, "deleted": true}).to_string())
}
