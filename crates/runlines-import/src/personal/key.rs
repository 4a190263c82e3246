//! The key behind a project's made-up values. With it, a guess of a real value can be tested, so it
//! is kept outside the project.

use std::io::{self, Write};
use std::path::Path;

use ring::digest::{SHA256, digest};
use runlines_core::env::Env;

const VARIABLE: &str = "RUNLINES_IMPORT_KEY";
const SHORTEST: usize = 32;

/// The variable's value, or else the key of the repository that `folder` is in. It is made when it
/// is first needed.
pub fn project_key(folder: &Path, env: &Env) -> io::Result<String> {
    let (key, source) = match env.get(VARIABLE) {
        Some(key) => (key.to_owned(), VARIABLE.to_owned()),
        None => stored_key(folder).map_err(|error| {
            io::Error::other(format!(
                "cannot keep the key for made-up personal data: {error}\nSet {VARIABLE} to {SHORTEST} or more random characters."
            ))
        })?,
    };
    match key.trim() {
        key if key.len() >= SHORTEST => Ok(key.to_owned()),
        _ => Err(io::Error::other(format!(
            "the key in {source} is too short to protect personal data\nUse {SHORTEST} or more random characters."
        ))),
    }
}

/// The key, and its file's name.
fn stored_key(folder: &Path) -> io::Result<(String, String)> {
    let folder = fs_err::canonicalize(folder)?;
    let project = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder);
    let home = std::env::home_dir().ok_or_else(|| io::Error::other("no home folder"))?;
    let keys = home.join(".runlines/import-keys");
    let name = project.file_name().unwrap_or_default().to_string_lossy();
    let place = digest(&SHA256, project.as_os_str().as_encoded_bytes());
    let file = keys.join(format!("{name}-{}", hex(&place.as_ref()[..8])));
    if !file.exists() {
        fs_err::create_dir_all(&keys)?;
        // A home folder can be a repository too.
        fs_err::write(keys.join(".gitignore"), "*\n")?;
        let random = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
        let random = random.map_err(|_| io::Error::other("the system gives no random numbers"))?;
        // Only its owner can read a temporary file.
        let mut new = tempfile::NamedTempFile::new_in(&keys)?;
        writeln!(new, "{}", hex(&random.expose()))?;
        new.as_file().sync_all()?;
        match new.persist_noclobber(&file) {
            // Another import was first, and its key is used.
            Err(_) if file.exists() => {}
            kept => drop(kept?),
        }
    }
    Ok((fs_err::read_to_string(&file)?, file.display().to_string()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
