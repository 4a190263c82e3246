use std::path::PathBuf;

use runlines_core::Template;
use runlines_engine::PreparedSuite;
use runlines_engine::run::{Header, Origin, Plan, Run};
use runlines_report::Exit;
use runlines_suite::user_file;
use serde_json::json;

use crate::cli::shared::{Done, Output, load_suite, perform, print_note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the demo's files and runs go
    #[arg(default_value = "runlines-demo")]
    dir: PathBuf,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let values = json!({"program": std::env::current_exe()?, "dir": self.dir});
        let render = |template| Template::new(template).render(&values);
        let files = [
            ("runlines.yaml", include_str!("../../../templates/demo/suite.yaml.jinja")),
            ("policy.yaml", include_str!("../../../templates/demo/policy.yaml")),
        ];
        // What the user has changed is the point of the demo, so it is kept.
        for (name, template) in files.iter().filter(|(name, _)| !self.dir.join(name).exists()) {
            user_file::write(&self.dir.join(name), render(template) + "\n")?;
        }
        print_note(render(include_str!("../../../templates/demo/before.txt")));

        let suite = load_suite(Some(&self.dir.join("runlines.yaml")), &Default::default())?;
        let (plan, env) = (Plan::Even(suite.run.count), runlines_suite::environment(&suite.dir)?);
        let prepared = PreparedSuite::new(suite.into(), env, None).await?;
        let run =
            Run::create(&prepared, &Header::new(Origin::Live), &plan, &mut std::iter::empty())?;
        match perform(run, prepared, &Output::default()).await? {
            Exit::AgentFailed => {
                print_note(render(include_str!("../../../templates/demo/found.txt")))
            }
            Exit::Passed => print_note(render(include_str!("../../../templates/demo/fixed.txt"))),
            broken => return Ok(broken),
        }
        Ok(Exit::Passed)
    }
}
