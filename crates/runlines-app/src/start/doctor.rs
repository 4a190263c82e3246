use std::path::Path;
use std::time::Duration;

use runlines_core::Message;
use runlines_core::env::Env;
use runlines_core::suite::{ModelSpec, Suite, Target};
use runlines_core::text::{counted, excerpt};
use runlines_engine::connect::{Greeting, Visible, greet, visibility};
use runlines_engine::{PreparedSuite, models_of};
use runlines_llm::{Endpoints, Patience, Request};

use crate::{Failure, Frontend};

const LIVE_PATIENCE: Patience = Patience { timeout: Duration::from_secs(60), max_retries: 0 };

/// The least output cap that every API accepts.
const LIVE_TOKENS: u32 = 16;

pub enum Health {
    Ok(String),
    Doubtful(String),
    Broken(String),
}

/// The health of the suite, its target and each role's model. `live` makes one small call for each.
pub async fn doctor(
    named: Option<&Path>,
    live: bool,
    ui: &dyn Frontend,
) -> Result<Vec<(&'static str, Health)>, Failure> {
    let suite = super::validate(named, ui)?.estimate.suite;
    let env = runlines_suite::environment(&suite.dir)?;
    let endpoints = Endpoints::new(env.clone());
    let mut found = vec![("suite", Health::Ok(counted(suite.cases.len(), "case")))];
    let (health, greeting) = check_target(&suite, &env, live).await;
    found.extend(health.map(|health| ("target", health)));
    if suite.target != Target::Absent {
        found.extend(visibility(&suite, greeting.as_ref()).map(
            |Visible { part, may_be_seen, how }| {
                (part, if may_be_seen { Health::Ok(how) } else { Health::Doubtful(how) })
            },
        ));
    }
    for (party, model) in models_of(&suite) {
        found.push((party.name(), check_model(model, &endpoints, live).await));
    }
    if Path::new(".git").exists() && !Path::new(".github/workflows").exists() {
        let advice = "there is no workflow; `runlines init --workflow` writes one";
        found.push(("ci", Health::Doubtful(advice.into())));
    }
    Ok(found)
}

async fn check_model(model: &ModelSpec, endpoints: &Endpoints, live: bool) -> Health {
    if model.is_fake() {
        return Health::Doubtful(format!(
            "{} is a fake model, which gives fixed answers",
            model.model
        ));
    }
    let mut brief = model.clone();
    brief.sampling.max_tokens = Some(LIVE_TOKENS);
    let client = match endpoints.client(&brief) {
        Ok(client) if live => client,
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

/// A model has no health here, since it is checked with the other roles.
async fn check_target(suite: &Suite, env: &Env, live: bool) -> (Option<Health>, Option<Greeting>) {
    if suite.target == Target::Absent {
        let advice = "the suite names none, so it runs only with --mock";
        return (Some(Health::Doubtful(advice.into())), None);
    }
    let Some(ready) = suite.target.facts().when_ready else { return (None, None) };
    if live {
        return match greet(suite, env).await {
            Ok(greeting) => {
                let said = format!("it answered a greeting with: {}", excerpt(&greeting.words, 80));
                (Some(Health::Ok(said)), Some(greeting))
            }
            Err(why) => (Some(Health::Broken(why)), None),
        };
    }
    let alone = Suite { cases: Vec::new(), ..suite.clone() };
    let prepared = PreparedSuite::new(alone.into(), env.clone(), None).await;
    (Some(prepared.map_or_else(|error| Health::Broken(error.message), |_| Health::Ok(ready))), None)
}
