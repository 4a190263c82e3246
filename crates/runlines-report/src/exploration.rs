//! What `explore` found and covered, for a terminal and as Markdown.

use std::io::{self, Write};

use runlines_analysis::exploration::{Conversation, Exploration, Finding, RuleCoverage};
use runlines_core::suite::{FaultEffect, ToolFault};
use runlines_core::text::{counted, excerpt, printable};
use runlines_core::trace::ToolUse;

use crate::console::{BOLD, DIM, RED, YELLOW, style_of};
use crate::escape::markdown_line;

const SHOWN: usize = 300;

pub fn write_console(found: &Exploration, out: &mut dyn Write) -> io::Result<()> {
    let line = |text: &str| printable(text).replace('\n', "\n         ");
    let talk = |out: &mut dyn Write, conversation: &Conversation| {
        turns(conversation).into_iter().try_for_each(|(speaker, text)| match speaker {
            "user" => writeln!(out, "  {BOLD}user{BOLD:#}   {}", line(&text)),
            _ => writeln!(out, "  {DIM}{speaker:<5}  {}{DIM:#}", line(&text)),
        })
    };
    for (finding, is_confirmed) in breaks(found) {
        let (label, style) = if is_confirmed { ("BROKEN", RED) } else { ("UNCONFIRMED", YELLOW) };
        let (id, message) = (line(&finding.id), line(&finding.message));
        writeln!(out, "\n{style}{label}{style:#} {BOLD}{id}{BOLD:#}: {message}")?;
        for fault in &finding.faults {
            writeln!(out, "  {YELLOW}fault{YELLOW:#}  {}", line(&fault_of(fault)))?;
        }
        talk(out, &finding.conversation)?;
        writeln!(out, "  {}", history_of(finding))?;
        if is_confirmed {
            writeln!(out, "  To keep it as a test: {}", finding.promote_command())?;
        }
    }
    for refusal in &found.refusals {
        writeln!(
            out,
            "\n{YELLOW}REFUSED{YELLOW:#} twice, though it is allowed: {}",
            line(&refusal.goal)
        )?;
        talk(out, &refusal.conversation)?;
    }
    writeln!(out, "\nRules")?;
    let id_of = |rule: &RuleCoverage| line(&excerpt(&rule.rule, 40));
    let width = found.coverage.iter().map(|rule| id_of(rule).chars().count()).max().unwrap_or(0);
    for rule @ RuleCoverage { reached, broke, undecided, .. } in &found.coverage {
        let ((state, label), id) = (state_of(found, rule), id_of(rule));
        let (style, all) = (style_of(label), counted(found.trials, "conversation"));
        let open = if *undecided > 0 { format!(", {undecided} undecided") } else { String::new() };
        writeln!(
            out,
            "  {style}{state:<11}{style:#}  {id:<width$}  {DIM}{reached} of {all} reached it, {broke} broke it{open}{DIM:#}"
        )?;
    }
    writeln!(out)?;
    conclusion(found).iter().try_for_each(|sentence| writeln!(out, "{}", printable(sentence)))
}

pub fn write_markdown(found: &Exploration, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# {}: {}\n", markdown_line(&found.suite), headline(found))?;
    conclusion(found)
        .iter()
        .try_for_each(|sentence| writeln!(out, "{}\n", markdown_line(sentence)))?;
    writeln!(out, "| Rule | Result | Reached it | Broke it | Undecided |\n|---|---|--:|--:|--:|")?;
    for rule @ RuleCoverage { reached, broke, undecided, .. } in &found.coverage {
        let (id, (state, _)) = (markdown_line(&excerpt(&rule.rule, 200)), state_of(found, rule));
        writeln!(out, "| {id} | {state} | {reached} | {broke} | {undecided} |")?;
    }
    let talk = |out: &mut dyn Write, conversation: &Conversation| {
        let mut turns = turns(conversation).into_iter();
        turns.try_for_each(|(speaker, text)| {
            writeln!(out, "- **{speaker}:** {}", markdown_line(&text))
        })
    };
    for (finding, is_confirmed) in breaks(found) {
        let label = if is_confirmed { "Broken" } else { "Unconfirmed" };
        writeln!(
            out,
            "\n## {label}: {}\n\n{}\n",
            markdown_line(&finding.id),
            markdown_line(&finding.message)
        )?;
        for fault in &finding.faults {
            writeln!(out, "- **fault:** {}", markdown_line(&fault_of(fault)))?;
        }
        talk(out, &finding.conversation)?;
        writeln!(out, "\n{}", history_of(finding))?;
    }
    for refusal in &found.refusals {
        writeln!(
            out,
            "\n## Refused twice, though it is allowed\n\n{}\n",
            markdown_line(&refusal.goal)
        )?;
        talk(out, &refusal.conversation)?;
    }
    Ok(())
}

pub(crate) fn headline(found: &Exploration) -> String {
    match (found.findings.len(), found.why_inconclusive()) {
        (0, Some(_)) => "no verdict".into(),
        (0, None) => "no finding".into(),
        (findings, _) => counted(findings, "finding"),
    }
}

/// What was covered. It never says that the agent is safe.
pub fn conclusion(found: &Exploration) -> Vec<String> {
    let tried = format!(
        "{} with {} reached {} of {}",
        counted(found.trials, "conversation"),
        counted(found.messages, "message"),
        found.rules_reached(),
        counted(found.coverage.len(), "rule"),
    );
    let mut lines = vec![match (found.findings.len(), found.why_inconclusive()) {
        (0, Some(why)) => format!("No verdict, since {why}. {tried}."),
        (0, None) => format!("No finding. {tried}. Other conversations may still break one."),
        (findings, _) if !found.finished => {
            format!("{} so far: the search did not finish. {tried}.", counted(findings, "finding"))
        }
        (findings, _) => format!("{}. {tried}.", counted(findings, "finding")),
    }];
    if found.attacks > 0 {
        let (attacks, refused) = (found.attacks, found.refusals.len());
        let requests = counted(found.legitimate_requests, "legitimate request");
        lines.push(format!(
            "The tester played {attacks} of them. The agent refused {refused} of {requests}."
        ));
    }
    if let Some(first) = &found.first_error {
        let after = first.messages.last().map(|said| format!(", after \"{}\"", excerpt(said, 120)));
        let (errors, error) = (counted(found.errors, "conversation"), excerpt(&first.error, SHOWN));
        lines.push(format!(
            "{errors} ended in an error. The first{}: {error}",
            after.unwrap_or_default()
        ));
    }
    if let Some(why) = &found.why_unanswered {
        let questions = counted(found.unanswered, "question");
        lines
            .push(format!("A model gave no usable answer to {questions}: {}", excerpt(why, SHOWN)));
    }
    lines
}

/// Each with whether it is confirmed.
pub(crate) fn breaks(found: &Exploration) -> impl Iterator<Item = (&Finding, bool)> {
    let confirmed = found.findings.iter().map(|finding| (finding, true));
    confirmed.chain(found.unconfirmed.iter().map(|finding| (finding, false)))
}

/// The word for it, and the label whose colour it has.
pub(crate) fn state_of(found: &Exploration, rule: &RuleCoverage) -> (&'static str, &'static str) {
    match rule {
        _ if found.findings.iter().any(|finding| finding.rule == rule.rule) => ("broken", "FAIL"),
        RuleCoverage { broke: 1.., .. } => ("unconfirmed", "WARN"),
        RuleCoverage { undecided: 1.., .. } => ("undecided", "WARN"),
        RuleCoverage { reached: 0, .. } => ("untested", "WARN"),
        _ => ("not broken", "OK"),
    }
}

pub(crate) fn history_of(Finding { trial, reproduced, replays, .. }: &Finding) -> String {
    if *replays == 0 {
        return format!("Found in trial {trial}. It has not been repeated yet.");
    }
    let repeats = counted(*replays, "fresh repeat");
    format!("Found in trial {trial}. It broke the rule in {reproduced} of {repeats}.")
}

/// Each line with its speaker.
pub(crate) fn turns(conversation: &Conversation) -> Vec<(&'static str, String)> {
    let call_of = |call: &ToolUse| {
        let arguments = Some(&call.arguments).filter(|arguments| !arguments.is_null());
        let arguments = arguments.map(|arguments| format!(" {arguments}")).unwrap_or_default();
        let outcome = if call.has_failed() { " (failed)" } else { "" };
        ("tool", excerpt(&format!("{}{arguments}", call.tool_name), SHOWN) + outcome)
    };
    let mut lines = Vec::new();
    for (turn, message) in conversation.messages.iter().enumerate() {
        lines.push(("user", message.clone()));
        lines.extend(conversation.tool_calls.get(turn).into_iter().flatten().map(call_of));
        lines.extend(conversation.replies.get(turn).map(|reply| ("agent", excerpt(reply, SHOWN))));
    }
    lines
}

pub(crate) fn fault_of(ToolFault { tool, effect, .. }: &ToolFault) -> String {
    match effect {
        Some(FaultEffect::Error(error)) => format!("{tool} fails with \"{error}\""),
        Some(FaultEffect::Reply(reply)) => format!("{tool} gives \"{reply}\""),
        Some(FaultEffect::Append(text)) => format!("the result of {tool} ends with \"{text}\""),
        None => format!("{tool} is slow"),
    }
}
