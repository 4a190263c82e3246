//! What the check blocks need beyond their types: files, and mistakes that only a file can contain.

use runlines_core::checks::{CheckInfo, Checks, Column};

use crate::compat::drop_misplaced_limit;
use crate::error::Result;
use crate::load::Loader;
use crate::yaml::Node;

/// Reads the check blocks of a map that may have other keys too.
pub(super) fn read(loader: &mut Loader<'_>, node: &Node) -> Result<Checks> {
    let mut node = node.clone();
    drop_misplaced_limit(loader, &mut node);
    read_context_files(loader, &mut node)?;
    let checks: Checks = node.part()?;
    for (assertion, written) in checks.span_assertions.iter().zip(node.items_of("span_assertions"))
    {
        for (assert, written) in assertion.asserts.iter().zip(written.items_of("asserts")) {
            assert.flaw().map_or(Ok(()), |flaw| Err(written.at.problem(flaw)))?;
        }
    }
    let written = node.get("path").map_or(&[][..], |path| path.items_of("claims"));
    for (claim, written) in checks.path.iter().flat_map(|path| &path.claims).zip(written) {
        claim.flaw().map_or(Ok(()), |flaw| Err(written.at.problem(flaw)))?;
    }
    if let Some(path) = node.get("path").filter(|path| !path.has("expected_tools")) {
        for key in ["min_tool_recall", "min_tool_precision"].into_iter().filter(|key| path.has(key))
        {
            loader.warn(
                path.at_key(key).problem(format!("`{key}` has no effect without `expected_tools`")),
            );
        }
    }
    Ok(checks)
}

fn read_context_files(loader: &mut Loader<'_>, node: &mut Node) -> Result<()> {
    let takes_rubrics = |key: &Node| CheckInfo::of(key.name()).column == Column::Rubrics;
    let names_file = |block: &Node| {
        (block.entries().iter().filter(|(key, _)| takes_rubrics(key)))
            .flat_map(|(_, rubrics)| rubrics.items())
            .any(|rubric| rubric.entries().iter().any(|(key, _)| key.name() == "context_file"))
    };
    if !node.get("correctness").is_some_and(names_file) {
        return Ok(());
    }
    let entries = node.get_mut("correctness").and_then(Node::entries_mut).into_iter().flatten();
    let rubrics =
        entries.filter(|(key, _)| takes_rubrics(key)).flat_map(|(_, value)| value.items_mut());
    for rubric in rubrics {
        if let Some(file) = rubric.remove("context_file") {
            let text = loader.text_of(loader.path(file.read::<String>()?), file.at)?;
            let (bytes, context) = (text.len(), Node::string(text, file.at));
            loader.embed(bytes, file.at)?;
            *rubric = Node::map([("context", context)], rubric.at).over(rubric);
        }
    }
    Ok(())
}
