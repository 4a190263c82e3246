use std::path::PathBuf;

use runlines_app::Concluded;
use runlines_app::fixing::{ExploreRequest, explore};
use runlines_app::running::{RunRequest, SuiteSource};
use runlines_app::start::write_demo;
use runlines_core::Template;
use runlines_core::verdict::Exit;
use runlines_report::exploration::write_console;
use serde_json::json;

use crate::cli::shared::{Done, Terminal, print_note};

const TRIALS: u32 = 50;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the demo's files and runs go
    #[arg(default_value = "runlines-demo")]
    dir: PathBuf,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let file = write_demo(&self.dir, &std::env::current_exe()?)?;
        let print_text =
            |template| print_note(Template::new(template).render(json!({"dir": self.dir})));
        print_text(include_str!("../../../templates/demo/before.txt"));
        let (suite, terminal) = (|| SuiteSource::File(Some(file.clone())), Terminal::default());
        let request = RunRequest { suite: suite(), ..RunRequest::default() };
        match terminal.show_run(&runlines_app::running::run(request, &terminal).await?)? {
            Exit::Passed => print_text(include_str!("../../../templates/demo/between.txt")),
            // The finding was promoted, or the user has changed the suite.
            Exit::AgentFailed => return Ok(Exit::Passed),
            broken => return Ok(broken),
        }
        let request = ExploreRequest {
            suite: suite(),
            max_trials: Some(TRIALS),
            seed: Some(1),
            ..ExploreRequest::default()
        };
        let Concluded { result, exit } = explore(request, &terminal).await?;
        let _ = write_console(&result, &mut anstream::stderr());
        match exit? {
            Exit::AgentFailed => print_text(include_str!("../../../templates/demo/found.txt")),
            Exit::Passed => print_text(include_str!("../../../templates/demo/fixed.txt")),
            broken => return Ok(broken),
        }
        Ok(Exit::Passed)
    }
}
