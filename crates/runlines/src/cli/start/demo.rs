use std::path::PathBuf;

use runlines_app::running::{RunRequest, SuiteSource};
use runlines_app::start::write_demo;
use runlines_core::Template;
use runlines_core::verdict::Exit;
use serde_json::json;

use crate::cli::shared::{Done, Terminal, print_note};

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
        let request = RunRequest { suite: SuiteSource::File(Some(file)), ..RunRequest::default() };
        let terminal = Terminal::default();
        match terminal.show_run(&runlines_app::running::run(request, &terminal).await?)? {
            Exit::AgentFailed => print_text(include_str!("../../../templates/demo/found.txt")),
            Exit::Passed => print_text(include_str!("../../../templates/demo/fixed.txt")),
            broken => return Ok(broken),
        }
        Ok(Exit::Passed)
    }
}
