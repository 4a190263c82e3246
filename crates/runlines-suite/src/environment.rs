use std::path::Path;

use runlines_core::env::Env;

use crate::{LoadError, read_text};

/// `.env` in the working folder, `.env` in the suite's folder over it, and the process's variables
/// over both.
pub fn environment(suite_dir: &Path) -> Result<Env, LoadError> {
    let mut variables = Vec::new();
    for path in [Path::new(".env"), &suite_dir.join(".env")] {
        // A virtual environment is often a folder of this name.
        if path.is_file() {
            variables.extend(read_dotenv(path)?);
        }
    }
    let own = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Ok(variables.into_iter().chain(own).collect())
}

fn read_dotenv(path: &Path) -> Result<Vec<(String, String)>, LoadError> {
    let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let text: String = text.lines().map(|line| quote_bare_value(line) + "\n").collect();
    let refuse = |error| {
        let line = match &error {
            dotenvy::Error::LineParse(bad, _) => bad
                .lines()
                .next()
                .and_then(|bad| Some(text.lines().position(|line| line.contains(bad))? as u32 + 1)),
            _ => None,
        };
        let message = "this is not NAME=value\nhint: close every quote, and start a comment with #";
        LoadError::new(path, line, message)
    };
    dotenvy::from_read_iter(text.as_bytes()).map(|entry| entry.map_err(refuse)).collect()
}

/// Python's dotenv takes an unquoted value as written, where dotenvy would stop at a space, drop
/// a backslash or expand `$word`. Only `${NAME}` stays active.
fn quote_bare_value(line: &str) -> String {
    let is_name = |name: &str| {
        let name = name.trim().trim_start_matches("export ").trim();
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.')
    };
    let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(name)) else {
        return line.to_owned();
    };
    let bare = value.split(" #").next().unwrap_or_default().trim();
    if bare.starts_with(['"', '\'']) || bare.trim_matches(['=', '"', '\'']).is_empty() {
        return line.to_owned();
    }
    let escaped = bare.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
    format!("{name}=\"{}\"", escaped.replace(r"\${", "${"))
}
