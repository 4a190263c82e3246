use runlines_core::text::{excerpt, printable, text_of};
use runlines_engine::event::{Entry, Event};
use runlines_engine::trial::Trial;
use serde_json::json;

use super::{BOLD, DIM, style_of};

/// An entry as `-v` shows it, or `None` if it is not worth a line.
pub fn describe_entry(trial: &Trial, entry: &Entry) -> Option<String> {
    let line = |who: &str, text: &str| {
        let text = printable(text.trim()).replace('\n', "\n                  ");
        format!("{DIM}[{}]{DIM:#} {BOLD}{who:<8}{BOLD:#} {text}", trial.id)
    };
    Some(match &entry.event {
        Event::Started => line("case", &trial.case.id.0),
        Event::UserSaid { message, .. } => line("user", &message.text()),
        Event::TargetSaid { message, trace, .. } => {
            let calls = trace.tool_calls().map(|call| {
                let arguments =
                    if call.arguments.is_null() { String::new() } else { text_of(&call.arguments) };
                line("tool", &format!("{}({})", call.tool_name, excerpt(&arguments, 200)))
            });
            calls.chain([line("agent", &message.text())]).collect::<Vec<_>>().join("\n")
        }
        Event::Observed(seen) => {
            line("observer", &format!("{}: {}", text_of(&json!(seen.decision)), seen.feedback))
        }
        Event::Retried { party, error } => line("retry", &format!("{party}: {error}")),
        Event::Unusable { reason, .. } => line("unusable", reason),
        Event::Finished(verdict) => {
            let label = verdict.outcome.to_string().to_uppercase();
            let (style, error) =
                (style_of(&label), verdict.error.as_ref().map(|error| format!(" {error}")));
            format!(
                "{} {style}{label}{style:#}{}",
                line("outcome", "").trim_end(),
                printable(&error.unwrap_or_default())
            )
        }
        _ => return None,
    })
}
