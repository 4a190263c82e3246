//! How many trials are played at once when the suite does not say.

use runlines_core::suite::{Case, CommandLine, Suite, Target};

const USUAL: usize = 4;

/// One at a time where a trial could see what another did.
pub(crate) fn default_parallelism(suite: &Suite) -> usize {
    let shares_state = target_shares_state(&suite.target)
        || suite.cases.iter().any(|case| code_shares_state(case));
    if shares_state { 1 } else { USUAL }
}

fn target_shares_state(target: &Target) -> bool {
    let has_shared_server = target
        .agent()
        .is_some_and(|agent| agent.mcp_servers.iter().any(|server| !server.per_trial));
    // It remembers, and nothing that it is sent tells one conversation from another.
    let has_one_memory = match target {
        Target::Http(http) => http.keeps_state() && !http.tells_conversations_apart(),
        other => other.agent().is_some() && other.keeps_state(),
    };
    has_shared_server || has_one_memory
}

/// The user's own code may reset or read one database, unless `setup` gives each trial its own.
fn code_shares_state(case: &Case) -> bool {
    let names_scratch = |word: &String| word.contains("RUNLINES_SCRATCH");
    let has_own_state = match &case.commands.setup {
        Some(CommandLine::Shell(line)) => names_scratch(line),
        Some(CommandLine::Program(words)) => words.iter().any(names_scratch),
        None => false,
    };
    !has_own_state && (case.has_commands() || case.custom_checks().next().is_some())
}
