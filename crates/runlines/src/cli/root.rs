use std::fmt::Write;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use runlines_report::console::BOLD;

use super::shared::Done;
use super::{agent, audits, baselines, fixing, improving, results, running, start, verdicts};

/// Simulated users talk to your AI agent, code and judges check it, and the result gates a release.
#[derive(Parser)]
#[command(name = "runlines", version, arg_required_else_help = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Start(start::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Results(results::Command),
    #[command(flatten)]
    Baselines(baselines::Command),
    #[command(flatten)]
    Verdicts(verdicts::Command),
    #[command(flatten)]
    Agent(agent::Command),
    #[command(flatten)]
    Audits(audits::Command),
    #[command(flatten)]
    Improving(improving::Command),
    #[command(flatten)]
    Fixing(fixing::Command),
}

type AddCommands = fn(clap::Command) -> clap::Command;

const GROUPS: &[(&str, AddCommands)] = &[
    ("Get started", start::Command::augment_subcommands),
    ("Run", running::Command::augment_subcommands),
    ("Read results", results::Command::augment_subcommands),
    ("Find and fix failures", fixing::Command::augment_subcommands),
    ("Golden traces", baselines::Command::augment_subcommands),
    ("Judge and compare", verdicts::Command::augment_subcommands),
    ("Test the tests", audits::Command::augment_subcommands),
    ("Improve", improving::Command::augment_subcommands),
    ("Use an agent", agent::Command::augment_subcommands),
];

/// What `--help` lists. `help --all` lists every command.
const DAILY: [&str; 19] = [
    "demo",
    "init",
    "validate",
    "doctor",
    "run",
    "resume",
    "status",
    "report",
    "serve",
    "explore",
    "diagnose",
    "shrink",
    "promote",
    "compare",
    "import",
    "regrade",
    "blame",
    "suite-audit",
    "improve",
];

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Start(command) => command.run().await,
            Self::Running(command) => command.run().await,
            Self::Results(command) => command.run().await,
            Self::Baselines(command) => command.run().await,
            Self::Verdicts(command) => command.run().await,
            Self::Improving(command) => command.run().await,
            Self::Agent(command) => command.run().await,
            Self::Audits(command) => command.run().await,
            Self::Fixing(command) => command.run().await,
        }
    }
}

pub(crate) fn parse() -> Command {
    let words = super::compat::with_run_as_ask(std::env::args_os().collect());
    let matches = match &words[..] {
        [program, help, all] if help == "help" && all == "--all" => {
            with_help(|_| true, "").get_matches_from([program, help])
        }
        _ => definition().get_matches_from(words),
    };
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command
}

pub(super) fn definition() -> clap::Command {
    with_help(|name| DAILY.contains(&name), "`runlines help --all` lists every command.\n")
}

fn with_help(is_listed: impl Fn(&str) -> bool, footer: &str) -> clap::Command {
    let mut help = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, add_commands) in GROUPS {
        let group = add_commands(clap::Command::new(""));
        let listed =
            group.get_subcommands().filter(|c| !c.is_hide_set() && is_listed(c.get_name()));
        for (place, command) in listed.enumerate() {
            if place == 0 {
                let _ = writeln!(help, "\n{BOLD}{title}:{BOLD:#}");
            }
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(help, "  {:<16} {about}", command.get_name());
        }
    }
    help += "\n`runlines COMMAND --help` lists a command's options.\n";
    Arguments::command().help_template(help + footer)
}
