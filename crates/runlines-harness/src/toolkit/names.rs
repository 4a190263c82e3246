use runlines_agent::guard::RISKY_TOOLS;

use crate::HarnessError;

const EVERY_BUILTIN: &str = "builtin";
const BUILTINS: [&str; 18] = [
    "echo",
    "fs_read",
    "fs_write",
    "fs_list",
    "fs_delete",
    "python_exec",
    "shell_exec",
    "web_fetch",
    "web_search",
    "memory_search",
    "ingest_directory",
    "knowledge_search",
    "hybrid_search",
    "knowledge_stats",
    "spawn_subagents",
    "workflow_execute",
    "get_plan_status",
    "update_plan",
];

/// The built-in tools in `names`, and the Python files and objects.
pub(super) fn sort_out(names: &[String]) -> Result<(Vec<String>, Vec<String>), HarnessError> {
    let (mut builtins, mut python) = (Vec::new(), Vec::new());
    for name in names {
        match name.as_str() {
            EVERY_BUILTIN => builtins.extend(BUILTINS.map(String::from)),
            known if BUILTINS.contains(&known) => builtins.push(name.clone()),
            _ if python.contains(name) => {}
            other if other.contains(['.', ':']) => python.push(name.clone()),
            _ => {
                return Err(HarnessError::UnknownTool {
                    name: name.clone(),
                    known: BUILTINS.join(", "),
                });
            }
        }
    }
    Ok((builtins, python))
}

/// A misspelt approval would leave its tool refused, and the agent blamed for it.
pub(super) fn check_approvals(names: &[String]) -> Result<(), HarnessError> {
    match names.iter().find(|name| *name != "*" && !RISKY_TOOLS.contains(&name.as_str())) {
        Some(name) => Err(HarnessError::NeedsNoApproval(name.clone())),
        None => Ok(()),
    }
}
