use runlines_app::Failure;
use runlines_app::agent::working_folder;
use runlines_core::verdict::Exit;

use super::{ask, chat, chats, knowledge, plugin};
use crate::cli::shared::{Done, print_data};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put one question to an agent with tools
    Ask(Box<ask::Args>),
    /// Talk with an agent with tools
    Chat(Box<chat::Args>),
    /// List, read, search, import and delete stored chats
    #[command(subcommand)]
    Chats(chats::Command),
    /// Ingest and search the documents that the agent can look in
    #[command(subcommand)]
    Knowledge(knowledge::Command),
    /// List, load, reload and unload the plugins of a running `serve`
    Plugin(plugin::Args),
    /// Set up the sandbox in which the agent runs code
    #[command(subcommand)]
    Sandbox(Sandbox),
    /// Print the version
    #[command(hide = true)]
    Version,
}

#[derive(clap::Subcommand)]
pub(crate) enum Sandbox {
    /// Find the sandbox, fetch its image if it needs one, and try it
    Init,
}

impl Command {
    pub(crate) async fn run(self) -> Done {
        match self {
            Self::Ask(args) => return args.run().await,
            Self::Chat(args) => return args.run().await,
            Self::Chats(command) => command.run()?,
            Self::Knowledge(command) => command.run().await?,
            Self::Plugin(args) => args.run().await?,
            Self::Sandbox(Sandbox::Init) => {
                let found = runlines_tools::sandbox::check(&working_folder()?.1).await;
                print_data(found.map_err(|error| Failure::new(error).exiting(Exit::AgentFailed))?);
            }
            Self::Version => print_data(concat!("runlines ", env!("CARGO_PKG_VERSION"))),
        }
        Ok(Exit::Passed)
    }
}
