use std::path::Path;
use std::time::Duration;

use runlines_core::Message;
use runlines_core::env::Env;
use runlines_core::suite::{ModelSpec, Suite, Target};
use runlines_core::text::{counted, printable};
use runlines_engine::{PreparedSuite, models_of};
use runlines_llm::{Endpoints, Patience, Request};
use runlines_report::Exit;
use runlines_report::console::style_of;

use super::validate;
use crate::cli::shared::{Done, print_data};

const LIVE_PATIENCE: Patience = Patience { timeout: Duration::from_secs(60), max_retries: 0 };
/// The least output cap that every API accepts.
const LIVE_TOKENS: u32 = 16;

#[derive(clap::Args)]
#[group(id = "doctor")]
pub(crate) struct Args {
    #[command(flatten)]
    suite: validate::Args,
    /// Also make one small call for each role
    #[arg(long)]
    live: bool,
}

enum Health {
    Ok(String),
    Doubtful(String),
    Broken(String),
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let suite = self.suite.load()?;
        let env = runlines_suite::environment(&suite.dir)?;
        let endpoints = Endpoints::new(env.clone());
        let mut is_sound = show("suite", Health::Ok(counted(suite.cases.len(), "case")));
        if let Some(health) = check_target(&suite, &env).await {
            is_sound &= show("target", health);
        }
        for (party, model) in models_of(&suite) {
            is_sound &= show(party.name(), self.check_model(model, &endpoints).await);
        }
        if Path::new(".git").exists() && !Path::new(".github/workflows").exists() {
            show(
                "ci",
                Health::Doubtful(
                    "there is no workflow; `runlines init --workflow` writes one".into(),
                ),
            );
        }
        Ok(if is_sound { Exit::Passed } else { Exit::AgentFailed })
    }

    async fn check_model(&self, model: &ModelSpec, endpoints: &Endpoints) -> Health {
        if model.is_fake() {
            return Health::Doubtful(format!(
                "{} is a fake model, which gives fixed answers",
                model.model
            ));
        }
        let mut brief = model.clone();
        brief.sampling.max_tokens = Some(LIVE_TOKENS);
        let client = match endpoints.client(&brief) {
            Ok(client) if self.live => client,
            Ok(client) => return Health::Ok(client.describe()),
            Err(error) => return Health::Broken(error.to_string()),
        };
        match client.call(Request::new(&[Message::user("Say OK.")]), LIVE_PATIENCE, &()).await {
            Ok(done) => Health::Ok(format!(
                "{}; answered in {} ms",
                client.describe(),
                done.latency.as_millis()
            )),
            Err(error) => Health::Broken(error.message),
        }
    }
}

/// `None` for a model, which is checked with the other roles.
async fn check_target(suite: &Suite, env: &Env) -> Option<Health> {
    if suite.target == Target::Absent {
        return Some(Health::Doubtful("the suite names none, so it runs only with --mock".into()));
    }
    let sound = suite.target.facts().when_ready?;
    let alone = Suite { cases: Vec::new(), ..suite.clone() };
    Some(match PreparedSuite::new(alone.into(), env.clone(), None).await {
        Ok(_) => Health::Ok(sound),
        Err(error) => Health::Broken(error.message),
    })
}

/// Prints a line, and gives whether a run could go ahead.
fn show(subject: &str, health: Health) -> bool {
    let (label, text) = match health {
        Health::Ok(text) => ("OK", text),
        Health::Doubtful(text) => ("WARN", text),
        Health::Broken(text) => ("FAIL", text),
    };
    let style = style_of(label);
    print_data(format_args!("{style}{label:<4}{style:#}  {subject}: {}", printable(&text)));
    label != "FAIL"
}
