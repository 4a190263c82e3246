use std::path::PathBuf;
use std::sync::Arc;

use runlines_app::agent::working_folder;
use runlines_app::results::RunsFolders;
use runlines_core::text::printable;
use runlines_core::verdict::Exit;
use runlines_report::words::near;
use runlines_web::{Hub, NoteFolder, Server, USUAL_PORT, given_token};

use crate::cli::agent::AgentOptions;
use crate::cli::shared::{Done, Signals, print_data, print_note, warn};

#[derive(clap::Args)]
// Here `-p` is the port, as in PyHarness.
#[command(mut_arg("provider", |provider| provider.short(None)))]
pub(crate) struct Args {
    /// The folder that contains the runs [default: runs, and where the latest run went]
    runs: Option<PathBuf>,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes a free one
    #[arg(short, long, default_value_t = USUAL_PORT)]
    port: u16,
    /// PyHarness's flag. Plugins are reloaded on saving without it
    #[arg(long, hide = true)]
    reload: bool,
    #[command(flatten)]
    agent: AgentOptions,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let (folder, env) = working_folder()?;
        let runs = RunsFolders::of(self.runs)?;
        let server = Server::bind(&self.host, self.port, &env).await?;
        let hub = Arc::new(Hub::default());
        let harness = Arc::new(self.agent.open(true, hub.listener()).await?);
        harness.plugins().watch();
        let mut signals = Signals::new()?;

        let note = server.note(folder.0);
        let _posted =
            NoteFolder::of_user().and_then(|notes| notes.post(&note)).inspect_err(|why| {
                warn(format_args!(
                    "`runlines plugin` will need --url and RUNLINES_WEB_TOKEN: {why}"
                ))
            });
        if !server.is_loopback() {
            warn(
                "other machines can connect, unencrypted; whoever has the token can run code as you",
            );
        }
        let folders = Vec::from_iter(runs.now().iter().map(|dir| near(dir).display().to_string()));
        print_note(format_args!(
            "Serving {} and the agent console. Ctrl-C stops it.",
            printable(&folders.join(", "))
        ));
        match given_token(&env) {
            Some((variable, _)) => {
                print_note(format_args!("The token is the one in {variable}."));
                print_data(format_args!("http://{}/", note.address));
            }
            None => print_data(format_args!("http://{}/?token={}", note.address, note.token)),
        }

        let mut notices = harness.plugins().changes();
        let announce = async {
            loop {
                if let Ok(notice) = notices.recv().await {
                    print_note(printable(&notice.to_string()));
                }
            }
        };
        let served = tokio::select! {
            served = server.run(runs, harness.clone(), hub.clone()) => served,
            () = signals.next() => Ok(()),
            () = announce => Ok(()),
        };
        harness.close().await;
        hub.close().await;
        served?;
        Ok(Exit::Passed)
    }
}
