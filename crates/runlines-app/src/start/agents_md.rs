//! The section of `AGENTS.md` that tells a coding agent of the suite.

use std::path::Path;

use runlines_core::Template;
use runlines_suite::user_file::UserFile;
use serde_json::json;

use crate::{Event, Failure, Frontend};

const FILE: &str = "AGENTS.md";
const HEADING: &str = "## Testing the agent with runlines";

/// Makes the file. One that exists is the user's: it is only added to, and only if `asked`.
pub(super) fn write(suite: &Path, asked: bool, ui: &dyn Frontend) -> Result<(), Failure> {
    let file = UserFile::lock(Path::new(FILE))?;
    let old = file.read()?.unwrap_or_default();
    let text = String::from_utf8_lossy(&old);
    if text.contains(HEADING) {
        ui.note(format_args!("Kept {FILE}, which has a section on runlines"));
        return Ok(());
    }
    if !old.is_empty() && !asked {
        ui.note(format_args!("Kept {FILE}, which exists; --agents-md adds a section on runlines"));
        return Ok(());
    }
    if old.contains(&0) {
        return Err(Failure::new(format!("{FILE} is not UTF-8\nSave it as UTF-8, and try again.")));
    }
    let template = Template::new(include_str!("../../templates/agents.md.jinja"));
    let section = template.render(json!({"suite": suite.to_string_lossy()}));
    let gap = match old.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let added = format!("{gap}{}\n", section.trim_end()).replace('\n', line_end);
    file.write(&[&old, added.as_bytes()].concat())?;
    ui.on_event(Event::FileWritten(Path::new(FILE)));
    Ok(())
}
