//! What a search leaves in its output folder.

use std::io;

use runlines_core::Template;
use runlines_core::env::Secrets;
use runlines_core::suite::Suite;
use runlines_core::text::printable;
use runlines_lab::improve::{Improvement, LEARNED_SKILL, Role, Search};
use runlines_report::escape::{markdown, markdown_line};
use runlines_suite::{to_yaml, user_file};
use serde_json::json;

use super::wording::{ADD_APPLY, name, score, summary};

static REPORT: Template = Template::new(include_str!("../../templates/improve-report.md.jinja"));
const EXAMPLES_SHOWN: usize = 10;

pub(crate) fn stamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%S%6fZ").to_string()
}

pub(super) fn write(
    result: &Improvement,
    suite: &Suite,
    search: &Search,
    secrets: &Secrets,
) -> io::Result<()> {
    let write = |name: &str, text: &str| {
        user_file::write(&result.output_dir.join(name), &*secrets.hide(text))
    };
    write("improve-report.md", &report(result, suite, search))?;
    result.diff.as_ref().map_or(Ok(()), |diff| write("change.diff", diff))?;
    if result.agent == Role::Target {
        return Ok(());
    }
    let edits = search.candidates().iter().skip(1).rev();
    let best = edits.max_by(|a, b| a.measure.score().total_cmp(&b.measure.score()));
    let wording = &best.unwrap_or(search.original()).wording;
    let mut folders = Vec::new();
    for skill in &wording.skills {
        if skill.file == suite.dir.join(LEARNED_SKILL) {
            write(LEARNED_SKILL, &skill.text)?;
            folders.extend(result.output_dir.join(LEARNED_SKILL).parent().map(ToOwned::to_owned));
        } else {
            folders.push(skill.file.clone());
        }
    }
    let model = suite.tester.as_ref().map(|tester| &tester.model.model);
    let tester = json!({"model": model, "system_prompt": wording.prompt, "skills": folders});
    let tester = to_yaml(&json!({"tester": tester}));
    write("suggested-agent.yaml", &format!("# {}\n{tester}", result.conclusion))
}

fn report(result: &Improvement, suite: &Suite, search: &Search) -> String {
    let candidates = result.candidates.iter().map(|tried| {
        let cells = [&name(tried), &score(tried, result.agent), &tried.addition, &tried.reason];
        cells.map(|cell| markdown_line(cell))
    });
    let examples = search.original().measure.examples.iter().take(EXAMPLES_SHOWN).map(|example| {
        json!({
            "case": markdown_line(&example.case),
            "findings": Vec::from_iter(example.findings.iter().map(|line| markdown_line(line))),
            "transcript": printable(&example.transcript),
        })
    });
    let sealed: Vec<_> = result.sealed_cases.iter().map(|case| markdown_line(&case.0)).collect();
    REPORT.render(json!({
        "role": result.agent,
        "suite": markdown_line(&suite.name),
        "summary": Vec::from_iter(summary(result, ADD_APPLY).iter().map(|line| markdown(line))),
        "diff": result.diff.as_deref().map(printable),
        "candidates": Vec::from_iter(candidates),
        "examples": Vec::from_iter(examples),
        "sealed": sealed,
    }))
}
