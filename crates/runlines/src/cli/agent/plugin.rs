//! `plugin`: swaps the plugins of a running `serve`.

use runlines_app::Failure;
use runlines_app::agent::working_folder;
use runlines_core::verdict::Exit;
use runlines_web::{PluginAction, Url, ask_about_plugins};

use crate::cli::shared::print_data;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The server's address [default: that of the server started in this folder, or the only one]
    #[arg(long, global = true)]
    url: Option<Url>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the loaded plugins with their tools
    List,
    /// Load a Python file or module:object
    Load { source: String },
    /// Start a plugin's new version, and swap it in if it works
    Reload { name: String },
    /// Take a plugin away, once its calls have finished
    Unload { name: String },
}

impl Args {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        self.ask().await.map_err(|failure| failure.exiting(Exit::AgentFailed))
    }

    async fn ask(self) -> Result<(), Failure> {
        let (folder, env) = working_folder()?;
        let action = match self.action {
            Action::List => PluginAction::List,
            Action::Load { source } => PluginAction::Load { source },
            Action::Reload { name } => PluginAction::Reload { name },
            Action::Unload { name } => PluginAction::Unload { name },
        };
        let reply = ask_about_plugins(action, self.url, &folder.0, env).await?;
        print_data(format_args!("{:#}", reply.body));
        reply.error.map_or(Ok(()), |error| Err(Failure::new(error)))
    }
}
