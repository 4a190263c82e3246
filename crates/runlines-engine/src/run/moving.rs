//! A suite on a machine that keeps its files elsewhere.

use std::path::{Path, PathBuf};

use runlines_core::suite::{AgentSpec, McpTransport, Suite, Target};

/// `suite` with the paths that its trials use moved from under `from` to under `to`.
pub fn moved(mut suite: Suite, from: &Path, to: &Path) -> Suite {
    let move_path = |path: &mut PathBuf| {
        if let Ok(below) = path.strip_prefix(from) {
            *path = to.components().chain(below.components()).collect();
        }
    };
    let move_text = |text: &mut String| {
        let mut path = PathBuf::from(std::mem::take(text));
        move_path(&mut path);
        *text = path.to_string_lossy().into_owned();
    };
    move_path(&mut suite.dir);
    let of_variants = suite.variants.iter_mut().map(|variant| &mut variant.target);
    for target in [&mut suite.target].into_iter().chain(of_variants) {
        if let Target::Runner(runner) = target {
            runner.python.iter_mut().for_each(move_text);
        }
        if let Some(own) = target.swap_mut().and_then(|swap| swap.own_prompt.as_mut()) {
            move_path(&mut own.file);
        }
    }
    for agent in agents_of(&mut suite) {
        agent.prompt_file.iter_mut().for_each(move_path);
        agent.tools.iter_mut().for_each(move_text);
        agent.skills.iter_mut().for_each(|skill| move_path(&mut skill.file));
        for server in &mut agent.mcp_servers {
            if let McpTransport::Stdio { command, args, cwd, .. } = &mut server.transport {
                args.iter_mut().chain([command]).for_each(move_text);
                cwd.iter_mut().for_each(move_path);
            }
        }
    }
    suite
}

pub(super) fn agents_of(suite: &mut Suite) -> impl Iterator<Item = &mut AgentSpec> {
    let target = suite.target.agent_mut();
    [target, suite.tester.as_mut(), suite.observer.as_mut(), suite.grader.as_mut()]
        .into_iter()
        .flatten()
        .chain(suite.variants.iter_mut().filter_map(|variant| variant.target.agent_mut()))
}
