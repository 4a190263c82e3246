use std::io::{self, Write};

use runlines_engine::run::{Baseline, StoredRun};
use serde_json::{Value, json};

use crate::escape::write_json_line;

/// JSON with one line for each case, so that a change to it reads well in a review.
pub fn write_baseline(run: &StoredRun, out: &mut dyn Write) -> io::Result<()> {
    let baseline = Baseline::of(run)?;
    let line = |value: &Value| {
        let mut line = Vec::new();
        write_json_line(&mut line, value)?;
        io::Result::Ok(String::from_utf8_lossy(line.trim_ascii_end()).into_owned())
    };
    writeln!(out, "{{")?;
    for (key, value) in json!(baseline).as_object().into_iter().flatten() {
        if key != "cases" {
            writeln!(out, "  \"{key}\": {},", line(value)?)?;
        }
    }
    let cases = baseline.cases.iter();
    let cases =
        cases.map(|(id, scores)| Ok(format!("    {}: {}", line(&json!(id))?, json!(scores))));
    let cases = cases.collect::<io::Result<Vec<_>>>()?;
    writeln!(out, "  \"cases\": {{\n{}\n  }}\n}}", cases.join(",\n"))
}
