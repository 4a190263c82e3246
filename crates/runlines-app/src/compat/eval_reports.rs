//! PyHarness's folder `eval_reports/`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use runlines_engine::run::StoredRun;
use runlines_report::escape::{markdown_line, write_json};
use runlines_suite::user_file;

use super::eval_document::{Document, TaskResult};
use crate::{Failure, Frontend};

const FOLDER: &str = "eval_reports";

/// Writes the run's JSON and Markdown, and tells how it compares with the suite's last report.
pub fn write_eval_reports(run: &StoredRun, ui: &dyn Frontend) -> Result<(), Failure> {
    let now = Timestamp::now();
    let document = Document::of(run, now)?;
    let last = last_of(&document.suite, ui);
    let comparison = last.map(|(name, last)| {
        let changes = Some(document.changes_since(&last)).filter(|changes| !changes.is_empty());
        (
            format!("Since {name} ({})", last.model),
            changes.unwrap_or_else(|| vec!["no task changed".into()]),
        )
    });
    let file = free_name(now);
    user_file::write_by(&file, |out| write_json(out, &document))?;
    user_file::write_by(&file.with_extension("md"), |out| {
        write_markdown(&document, comparison.as_ref(), out)
    })?;
    if let Some((title, changes)) = comparison {
        ui.note(format_args!("{title}:\n  {}", changes.join("\n  ")));
    }
    ui.note(format_args!("Eval report: {} and .json", file.with_extension("md").display()));
    Ok(())
}

/// Two runs in one second get neighbouring names, so that names keep the order of runs.
fn free_name(mut time: Timestamp) -> PathBuf {
    loop {
        let file =
            Path::new(FOLDER).join(time.strftime("eval_report_%Y%m%d_%H%M%S.json").to_string());
        if !file.exists() {
            return file;
        }
        time += SignedDuration::from_secs(1);
    }
}

fn last_of(suite: &str, ui: &dyn Frontend) -> Option<(String, Document)> {
    let entries = std::fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.starts_with("eval_report_") && name.ends_with(".json"));
    names.sort();
    names.into_iter().rev().find_map(|name| {
        let read = std::fs::read(Path::new(FOLDER).join(&name)).map_err(serde_json::Error::io);
        match read.and_then(|bytes| serde_json::from_slice::<Document>(&bytes)) {
            Ok(last) if last.is_newer_format() => {
                ui.warn(format_args!("{name} is passed over: a newer runlines wrote it"))
            }
            Ok(last) => return (last.suite == suite).then_some((name, last)),
            Err(error) => ui.warn(format_args!("{name} is passed over: {error}")),
        }
        None
    })
}

fn write_markdown(
    document: &Document,
    comparison: Option<&(String, Vec<String>)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Document {
        suite, model, timestamp, passed_count, failed_count, error_count, results, ..
    } = document;
    let score = |average: Option<f64>| average.map_or("none".into(), |score| format!("{score:.2}"));
    writeln!(
        out,
        "# Eval of {}\n\nModel: {}, at {timestamp}\n",
        markdown_line(suite),
        markdown_line(model)
    )?;
    writeln!(
        out,
        "{passed_count} passed, {failed_count} failed, {error_count} without a verdict. Average score: {}.\n",
        score(document.average())
    )?;
    writeln!(out, "| Task | Category | Result | Score | Seconds |\n|---|---|---|---|---|")?;
    for task in results {
        let (id, category) = (markdown_line(&task.task_id), markdown_line(&task.category));
        writeln!(
            out,
            "| {id} | {category} | {} | {} | {:.1} |",
            task.label(),
            score(task.average()),
            task.duration_seconds
        )?;
    }
    if let Some((title, changes)) = comparison {
        writeln!(out, "\n## {}\n", markdown_line(title))?;
        changes.iter().try_for_each(|change| writeln!(out, "- {}", markdown_line(change)))?;
    }
    writeln!(out, "\n## Details")?;
    results.iter().try_for_each(|task| write_details(task, out))
}

fn write_details(task: &TaskResult, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n### {}: {}\n", markdown_line(&task.task_id), task.label())?;
    let facts = [
        ("Answer", task.response.clone()),
        ("Tools", task.tool_trace.join(", ")),
        ("Failed", task.failed_checks.join("; ")),
        ("Judge", task.judge_reasoning.clone().unwrap_or_default()),
        ("Error", task.error.clone().unwrap_or_default()),
    ];
    let mut known = facts.iter().filter(|(_, text)| !text.is_empty());
    known.try_for_each(|(name, text)| writeln!(out, "- {name}: {}", markdown_line(text)))
}
