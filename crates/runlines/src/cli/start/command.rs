use runlines_core::verdict::Exit;
use runlines_report::escape::write_json;

use super::{demo, demo_agent, doctor, init, validate};
use crate::cli::shared::{Done, write_to};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Watch runlines find a real bug in a small agent, offline
    Demo(demo::Args),
    /// The agent that `demo` tests
    #[command(hide = true)]
    DemoAgent(demo_agent::Args),
    /// Write a starter suite, a CI workflow or a pre-push hook
    Init(init::Args),
    /// Check a suite file without running anything
    Validate(validate::Args),
    /// Check that a suite's keys and runner work
    Doctor(doctor::Args),
    /// Let a coding agent run the suite, as an MCP server with a budget
    Mcp(crate::cli::mcp::Args),
    /// Print the JSON Schema of suite files, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Demo(args) => return args.run().await,
            Self::DemoAgent(args) => return args.run(),
            Self::Init(args) => return args.run().await,
            Self::Validate(args) => return args.run(),
            Self::Doctor(args) => return args.run().await,
            Self::Mcp(args) => return args.run().await,
            Self::Schema => write_to(None, |out| write_json(out, &runlines_suite::schema()))?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut crate::cli::root::definition(),
                    "runlines",
                    &mut script,
                );
                write_to(None, |out| out.write_all(&script))?;
            }
        }
        Ok(Exit::Passed)
    }
}
