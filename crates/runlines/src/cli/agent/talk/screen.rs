//! A turn's events as they are printed: the answer on stdout, and the work on stderr.

use std::fmt::Display;
use std::io::Write;

use runlines_agent::delegation::Delegated;
use runlines_agent::guard::Approval;
use runlines_agent::workflow::{Plan, Step};
use runlines_app::Failure;
use runlines_core::text::{excerpt, printable, text_of};
use runlines_harness::{ChatEvent, Happening, TurnReport, TurnStatus};
use runlines_report::console::{BOLD, DIM};
use serde_json::Value;

use crate::cli::shared::{print_data, print_failure, print_note, warn};

const SHOWN_CHARS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Streamed,
    AnswerOnly,
    LastEvent,
    Events,
}

pub(super) struct Screen {
    style: Style,
    verbose: bool,
    text: Stream,
}

impl Screen {
    pub(super) fn new(style: Style, verbose: bool) -> Self {
        Self { style, verbose, text: Stream::default() }
    }

    pub(super) fn show(&mut self, event: &ChatEvent) {
        let is_last = matches!(event.what, Happening::TurnEnded(_));
        if self.style == Style::Events || (self.style == Style::LastEvent && is_last) {
            print_data(serde_json::to_string(event).unwrap_or_default());
        }
        let piece = match &event.what {
            Happening::Text { text } if self.style == Style::Streamed => self.text.push(text),
            _ => self.text.end(),
        };
        let mut out = std::io::stdout();
        let _ = out.write_all(piece.as_bytes()).and_then(|()| out.flush());
        match &event.what {
            Happening::ApprovalRequested { tool, arguments, .. } => ask(tool, arguments),
            Happening::ApprovalSettled { approval: Approval::No, .. } => print_note(""),
            Happening::Retrying { error, .. } => warn(format_args!("trying again: {error}")),
            Happening::TurnEnded(report) => self.conclude(report),
            _ if self.style == Style::Events => {}
            _ if event.subagent.is_some() && !self.verbose => {}
            other => self.describe(other).into_iter().for_each(|line| {
                let indent = if event.subagent.is_some() { "    " } else { "  " };
                print_note(format_args!("{DIM}{}{DIM:#}", printable(&format!("{indent}{line}"))));
            }),
        }
    }

    fn conclude(&self, report: &TurnReport) {
        match (report.status, &report.error) {
            (_, Some(error)) => drop(print_failure(Failure::new(error))),
            (TurnStatus::Cancelled, _) => print_note("\nCancelled."),
            _ if self.style == Style::AnswerOnly => print_data(printable(report.answer.trim_end())),
            _ => {}
        }
        report.cut.iter().for_each(warn);
    }

    fn describe(&self, what: &Happening) -> Option<String> {
        Some(match what {
            Happening::ToolCalled { tool, arguments, .. } => {
                format!("→ {tool} {}", self.short(arguments))
            }
            Happening::ToolProgress { message, .. } => format!("… {}", self.short(message)),
            Happening::ToolResult { is_error: false, content, .. } => {
                format!("← {}", self.short(content))
            }
            Happening::ToolResult { content, .. } if self.verbose => format!("✗ {content}"),
            Happening::ToolResult { content, .. } => {
                format!("✗ {}", excerpt(content, 3 * SHOWN_CHARS))
            }
            Happening::Delegated(news) => match news {
                Delegated::SubagentStart { name, .. } => format!("{name} begins"),
                Delegated::SubagentComplete { report, .. } => match &report.error {
                    Some(error) => format!("{} failed: {}", report.name, self.short(error)),
                    None => format!("{} is done", report.name),
                },
                Delegated::PlanCreated { plan } | Delegated::PlanCompleted { plan } => {
                    plan_lines(plan).replace('\n', "\n  ")
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn short(&self, text: impl Display) -> String {
        if self.verbose { text.to_string() } else { excerpt(&text.to_string(), SHOWN_CHARS) }
    }
}

/// Shows all of the call, since that is what is approved.
fn ask(tool: &str, arguments: &Value) {
    print_note(format_args!("{BOLD}The agent wants to run {}{BOLD:#}", printable(tool)));
    for (name, value) in arguments.as_object().into_iter().flatten() {
        print_note(printable(&format!(
            "  {name}: {}",
            text_of(value).trim_end().replace('\n', "\n    ")
        )));
    }
    let _ = write!(
        anstream::stderr(),
        "{BOLD}Allow it?{BOLD:#} [y] once, [a] always in this chat, [N] no: "
    );
}

pub(super) fn plan_lines(plan: &Plan) -> String {
    let line = |step: &Step| {
        let after = if step.depends_on.is_empty() { "" } else { " ← " };
        let (status, title) = (format!("{:?}", step.status), excerpt(&step.title, SHOWN_CHARS));
        format!(
            "\n  {:<9} {}: {title}{after}{}",
            status.to_lowercase(),
            step.id,
            step.depends_on.join(", ")
        )
    };
    let status = format!("{:?}", plan.status).to_lowercase();
    let head = format!("{} ({status}): {}", plan.plan_id, excerpt(&plan.task, SHOWN_CHARS));
    head + &plan.steps.iter().map(line).collect::<String>()
}

/// Makes text printable piece by piece, with the result that the whole would give.
#[derive(Default)]
struct Stream {
    /// An ending whose meaning depends on what follows.
    held: String,
    line_has_words: bool,
    line_is_open: bool,
}

impl Stream {
    fn push(&mut self, piece: &str) -> String {
        self.held += piece;
        let ready = self.held.trim_end_matches([':', '#', '\r']).len();
        let ready: String = self.held.drain(..ready).collect();
        self.render(&ready)
    }

    /// What is still held, and the end of the line.
    fn end(&mut self) -> String {
        let held = std::mem::take(&mut self.held);
        let rest = self.render(&held);
        if std::mem::take(self).line_is_open { rest + "\n" } else { rest }
    }

    fn render(&mut self, text: &str) -> String {
        let before = if self.line_has_words { "x" } else { "" };
        let whole = format!("{before}{text}");
        self.line_has_words = !whole.rsplit('\n').next().unwrap_or_default().trim().is_empty();
        self.line_is_open = text.chars().next_back().map_or(self.line_is_open, |last| last != '\n');
        printable(&whole)[before.len()..].to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_text_is_as_printable_as_the_whole_wherever_it_is_cut() {
        let text = "use std::fs;\r\n  ::error::x ##[group]\x1b[2J\n::end:";
        for size in 1..text.len() {
            let mut stream = Stream::default();
            let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
            let shown: String = pieces.map(|piece| stream.push(piece)).collect();
            assert_eq!(shown + &stream.end(), printable(text) + "\n", "in pieces of {size}");
        }
    }
}
