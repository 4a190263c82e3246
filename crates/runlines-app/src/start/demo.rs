use std::path::{Path, PathBuf};

use runlines_core::Template;
use runlines_suite::user_file;
use serde_json::json;

use crate::Failure;

/// Writes the demo's files in `dir`, and gives its suite. `program` has the command `demo-agent`.
pub fn write_demo(dir: &Path, program: &Path) -> Result<PathBuf, Failure> {
    let values = json!({"program": program, "dir": dir});
    let files = [
        ("runlines.yaml", include_str!("../../templates/demo/suite.yaml.jinja")),
        ("policy.yaml", include_str!("../../templates/demo/policy.yaml")),
    ];
    // What the user has changed is the point of the demo, so it is kept.
    for (name, template) in files.iter().filter(|(name, _)| !dir.join(name).exists()) {
        user_file::write(&dir.join(name), Template::new(template).render(&values) + "\n")?;
    }
    Ok(dir.join("runlines.yaml"))
}
