//! Everyone in a suite, made ready before anything is spent.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_core::Spend;
use runlines_core::env::{Env, Secrets};
use runlines_core::suite::{AgentSpec, ModelSpec, Suite, Target};
use runlines_llm::{Endpoints, Patience};

use crate::Replay;
use crate::calls::{Player, Voice};
use crate::event::Party;
use crate::otlp::Receiver;
use crate::run::Troupe;
use crate::suite_secrets::{SuiteForms, secrets_of, without_secrets};
use crate::target::{Absent, LiveTarget, live_target};
use crate::trial::{Halt, is_observed};

/// The suite cannot run as it stands.
#[derive(Debug, thiserror::Error)]
#[error("{party}: {message}")]
pub struct CastError {
    pub party: Party,
    pub message: String,
}

impl CastError {
    pub(crate) fn new(party: Party, message: impl ToString) -> Self {
        Self { party, message: message.to_string() }
    }
}

pub struct Cast {
    suite: Arc<Suite>,
    pub(crate) stored_suite: Arc<Suite>,
    pub(crate) env: Env,
    pub(crate) secrets: Secrets,
    pub(crate) patience: Patience,
    pub(crate) replay: Option<Replay>,
    pub(crate) target: Box<dyn LiveTarget>,
    pub(crate) otlp: Option<Receiver>,
    pub(crate) troupe: Option<Arc<dyn Troupe>>,
    /// The cost of captured calls outside any turn, until a trial takes it into its own spend.
    pub(crate) between_turns: Arc<Mutex<Spend>>,
    players: Vec<Player>,
    ensemble: Vec<Player>,
}

/// Makes players, and checks what each needs.
pub(crate) struct Casting<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) env: &'a Env,
    pub(crate) endpoints: Endpoints,
    pub(crate) replays: bool,
    pub(crate) between_turns: Arc<Mutex<Spend>>,
}

impl Cast {
    /// Finds every key, and starts a runner to see that it imports. Calls no model.
    pub async fn new(
        suite: Arc<Suite>,
        env: Env,
        replay: Option<Replay>,
    ) -> Result<Self, CastError> {
        let SuiteForms { playable: suite, stored: stored_suite, secrets } =
            SuiteForms::of(&suite, &env).map_err(|lost| CastError::new(Party::Target, lost))?;
        if let Some(replay) = &replay {
            replay.check(&suite).map_err(|why| CastError::new(Party::Target, why))?;
        }
        let otlp = Receiver::start(&suite).await?;
        let env = otlp.as_ref().map(|otlp| otlp.announced_in(&env)).unwrap_or(env);
        let endpoints = Endpoints::new(env.clone());
        let between_turns = Arc::default();
        let casting = Casting {
            suite: &suite,
            env: &env,
            endpoints,
            replays: replay.is_some(),
            between_turns,
        };
        let mut players = Vec::new();
        for (party, spec) in supporting_roles(&suite).collect::<Vec<_>>() {
            players.push(casting.player(party, spec)?.with_tools(&casting, spec).await?);
        }
        let ensemble = ensemble_of(&suite).iter().map(|model| {
            let grader = suite.grader.clone().unwrap_or_default();
            casting.player(Party::Grader, &AgentSpec { model: model.clone(), ..grader })
        });
        let ensemble = ensemble.collect::<Result<_, _>>()?;
        let target = live_target(&casting)
            .await
            .map_err(|error| CastError::new(error.party, secrets.hide(&error.message)))?;
        let timeout = Duration::try_from_secs_f64(suite.run.per_turn_timeout_seconds);
        let patience = Patience {
            timeout: timeout.unwrap_or(Duration::from_secs(u32::MAX.into())),
            max_retries: suite.run.max_retries_per_turn,
        };
        Ok(Self {
            between_turns: casting.between_turns,
            suite,
            stored_suite,
            env,
            secrets,
            patience,
            replay,
            target,
            otlp,
            troupe: None,
            players,
            ensemble,
        })
    }

    /// A cast that plays nothing here, and so needs no key. A run is played by `troupe`.
    pub fn offstage(suite: Arc<Suite>, env: Env, troupe: Option<Arc<dyn Troupe>>) -> Self {
        let secrets = secrets_of(&suite, &env);
        let suite = without_secrets(&suite, &secrets);
        Self {
            secrets,
            stored_suite: Arc::clone(&suite),
            suite,
            env,
            patience: Patience { timeout: Duration::ZERO, max_retries: 0 },
            replay: None,
            target: Box::new(Absent),
            otlp: None,
            troupe,
            between_turns: Arc::default(),
            players: Vec::new(),
            ensemble: Vec::new(),
        }
    }

    /// `value` as a journal would hold it, with no secret.
    pub fn stored_json(&self, value: &impl serde::Serialize) -> serde_json::Result<String> {
        crate::journal::json_without_secrets(value, &self.secrets)
    }

    /// Its cases are as they are stored, with markers in place of secrets.
    pub fn suite(&self) -> &Arc<Suite> {
        &self.suite
    }

    /// Lets the target's processes end by themselves. Dropping the cast kills them.
    pub async fn dismiss(&self) {
        self.target.dismiss().await;
        for toolkit in
            self.speakers().filter_map(|player| player.toolkit.as_ref()).collect::<Vec<_>>()
        {
            toolkit.close().await;
        }
    }

    /// The players that take turns, and so may use tools.
    pub(crate) fn speakers(&self) -> impl Iterator<Item = &Player> {
        self.player(Party::Tester).into_iter().chain(self.target.player())
    }

    pub(crate) fn player(&self, party: Party) -> Result<&Player, Halt> {
        let player = self.players.iter().find(|player| player.party == party);
        player.ok_or_else(|| Halt::error(party, format!("the suite names no {party}")))
    }

    pub(crate) fn rubric_judges(&self) -> Result<&[Player], Halt> {
        match &self.ensemble[..] {
            [] => self.player(Party::Grader).map(std::slice::from_ref),
            members => Ok(members),
        }
    }
}

impl Casting<'_> {
    pub(crate) fn player(&self, party: Party, spec: &AgentSpec) -> Result<Player, CastError> {
        let voice = match &spec.model {
            model if model.is_fake() => Voice::Fake,
            _ if self.replays => Voice::Replayed,
            model => {
                let client = self.endpoints.client(model).map_err(|e| CastError::new(party, e))?;
                if self.suite.run.max_cost_usd.is_some() && !client.has_price() {
                    let message = format!(
                        "--max-cost cannot be kept, since the price of {} is not known; set \
                         `{party}.price: {{input: …, output: …}}` in dollars per million tokens, \
                         or use --max-calls",
                        model.model
                    );
                    return Err(CastError::new(party, message));
                }
                Voice::Live(client)
            }
        };
        Ok(Player::new(party, spec, voice))
    }
}

/// The models that the suite's cases would call.
pub fn models_of(suite: &Suite) -> Vec<(Party, &ModelSpec)> {
    let target = match &suite.target {
        Target::Model { agent, .. } => Some((Party::Target, &agent.model)),
        _ => None,
    };
    let supporting = supporting_roles(suite).map(|(party, spec)| (party, &spec.model));
    let ensemble = ensemble_of(suite).iter().map(|model| (Party::Grader, model));
    target.into_iter().chain(supporting).chain(ensemble).collect()
}

/// A role that no case needs is left out, and so needs no key.
fn supporting_roles(suite: &Suite) -> impl Iterator<Item = (Party, &AgentSpec)> {
    let cases = || suite.cases.iter();
    let grades = cases().any(|case| !case.criteria.is_empty() || !case.dimensions.is_empty())
        || (suite.ensemble.is_empty() && has_rubrics(suite));
    let roles = [
        (Party::Tester, &suite.tester, cases().any(|case| case.needs_tester())),
        (Party::Observer, &suite.observer, cases().any(|case| is_observed(suite, case))),
        (Party::Grader, &suite.grader, grades),
    ];
    roles
        .into_iter()
        .filter(|role| role.2)
        .filter_map(|(party, spec, _)| Some((party, spec.as_ref()?)))
}

fn has_rubrics(suite: &Suite) -> bool {
    suite.cases.iter().any(|case| case.checks.needs_judge() || case.per_turn.needs_judge())
}

fn ensemble_of(suite: &Suite) -> &[ModelSpec] {
    if has_rubrics(suite) { &suite.ensemble } else { &[] }
}
