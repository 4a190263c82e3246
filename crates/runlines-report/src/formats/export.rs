//! Every message of a run, a row each.

use std::io::{self, Write};

use runlines_engine::run::StoredRun;
use runlines_engine::trial::{TrialId, TrialRecord};

use crate::escape::{cell, markdown_line, write_json_line};
use crate::files::{MessageRow, message_rows, write_markdown_turns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Jsonl,
    Json,
    Csv,
    Markdown,
}

pub fn write_export(run: &StoredRun, format: ExportFormat, out: &mut dyn Write) -> io::Result<()> {
    match format {
        ExportFormat::Jsonl => each_row(run, |row| write_json_line(out, &row)),
        ExportFormat::Json => {
            let mut separator = "";
            writeln!(out, "[")?;
            each_row(run, |row| {
                write!(out, "{}", std::mem::replace(&mut separator, ","))?;
                write_json_line(out, &row)
            })?;
            writeln!(out, "]")
        }
        ExportFormat::Csv => {
            let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(out);
            table.write_record(["conversation_id", "turn", "agent", "content", "ts"])?;
            each_row(run, |row| {
                Ok(table.serialize(MessageRow { content: cell(&row.content), ..row })?)
            })?;
            table.flush()
        }
        ExportFormat::Markdown => {
            writeln!(out, "# {}", markdown_line(&run.suite.name))?;
            each_conversation(run, |id, record| {
                writeln!(out, "\n## Conversation {id}")?;
                write_markdown_turns(out, record, "###")
            })
        }
    }
}

fn each_conversation(
    run: &StoredRun,
    mut write: impl FnMut(TrialId, &TrialRecord) -> io::Result<()>,
) -> io::Result<()> {
    run.trials().try_for_each(|trial| match run.record(trial.id)? {
        record if record.exchanges.is_empty() => Ok(()),
        record => write(trial.id, &record),
    })
}

fn each_row(
    run: &StoredRun,
    mut write: impl FnMut(MessageRow<'_>) -> io::Result<()>,
) -> io::Result<()> {
    each_conversation(run, |id, record| {
        message_rows(record)
            .try_for_each(|row| write(MessageRow { conversation_id: Some(id), ..row }))
    })
}
