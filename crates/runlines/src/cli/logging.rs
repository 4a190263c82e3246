//! `RUNLINES_LOG`: why a call was retried, a turn was partial, and so on.

use std::io;
use std::path::Path;
use std::sync::Arc;

use runlines_app::Failure;
use runlines_core::env::Secrets;
use runlines_core::text::printable;
use tracing_subscriber::filter::{LevelFilter, Targets};

use crate::cli::shared::print_note;

use tracing_subscriber::layer::SubscriberExt;

const VARIABLE: &str = "RUNLINES_LOG";

/// Other libraries' logs stay off, since they can contain whole requests.
pub(crate) fn start_logging() -> Result<(), Failure> {
    let Some(level) = std::env::var(VARIABLE).ok().filter(|level| !level.is_empty()) else {
        return Ok(());
    };
    let level: LevelFilter = level.parse().map_err(|_| {
        Failure::new(format!(
            "{VARIABLE} is `{level}`, which is not a log level\nUse off, info or debug."
        ))
    })?;
    let secrets = Arc::new(runlines_suite::environment(Path::new("."))?.secrets([]));
    let lines = tracing_subscriber::fmt::layer().with_writer(move || LogLine(secrets.clone()));
    let ours = Targets::new().with_target("runlines", level);
    Ok(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(lines).with(ours),
    )?)
}

/// Gets each line of the log in one piece.
struct LogLine(Arc<Secrets>);

impl io::Write for LogLine {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        print_note(printable(self.0.hide(&String::from_utf8_lossy(line)).trim_end()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
