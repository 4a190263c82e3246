//! Everyone in a suite, made ready before anything is spent.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runlines_core::Spend;
use runlines_core::env::{Env, Secrets};
use runlines_core::suite::{AgentSpec, Case, ModelSpec, Suite, Target};
use runlines_llm::{Endpoints, Patience};

use crate::Replay;
use crate::calls::{ReplySource, RoleModel};
use crate::event::Party;
use crate::otlp::Receiver;
use crate::run::RemoteExecutor;
use crate::suite_secrets::{SuiteForms, secrets_of, without_secrets};
use crate::target::{Absent, LiveTarget, live_target};
use crate::trial::{Halt, PythonChecks, is_observed, unsupported_tool_change};

/// The suite cannot run as it stands.
#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", self.key.unwrap_or(self.party.name()))]
pub struct PrepareError {
    pub party: Party,
    pub message: String,
    /// The suite's key that is at fault, if it is not the party's.
    key: Option<&'static str>,
}

impl PrepareError {
    pub(crate) fn new(party: Party, message: impl ToString) -> Self {
        Self { party, message: message.to_string(), key: None }
    }
}

pub struct PreparedSuite {
    suite: Arc<Suite>,
    pub(crate) stored_suite: Arc<Suite>,
    pub(crate) env: Env,
    pub(crate) secrets: Secrets,
    pub(crate) patience: Patience,
    pub(crate) replay: Option<Arc<Replay>>,
    pub(crate) target: Box<dyn LiveTarget>,
    pub(crate) python_checks: PythonChecks,
    pub(crate) otlp: Option<Receiver>,
    pub(crate) executor: Option<Arc<dyn RemoteExecutor>>,
    /// The cost of captured calls outside any turn, until a trial takes it into its own spend.
    pub(crate) between_turns: Arc<Mutex<Spend>>,
    role_models: Vec<RoleModel>,
    ensemble: Vec<RoleModel>,
    /// By name. If there are any, they play every trial, and this suite has no live target.
    variants: Vec<(String, Arc<Self>)>,
}

/// Makes the model of each role, and checks what each needs.
pub(crate) struct Preparation<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) env: &'a Env,
    pub(crate) endpoints: Endpoints,
    pub(crate) replays: bool,
    /// The variables that led the agent's calls to the proxy in the replayed run.
    pub(crate) recorded_variables: BTreeSet<String>,
    pub(crate) between_turns: Arc<Mutex<Spend>>,
}

impl PreparedSuite {
    /// Finds every key, and starts a runner to see that it imports. Calls no model.
    pub async fn new(
        suite: Arc<Suite>,
        env: Env,
        replay: Option<Replay>,
    ) -> Result<Self, PrepareError> {
        let forms =
            SuiteForms::of(&suite, &env).map_err(|lost| PrepareError::new(Party::Target, lost))?;
        // Shared, so that a rate limit holds for all variants together.
        let (endpoints, replay) = (Endpoints::new(env.clone()), replay.map(Arc::new));
        let (suite, mut variants) = (&forms.playable, Vec::new());
        for variant in suite.variants.iter().filter(|_| suite.target != Target::Absent) {
            let own = SuiteForms { playable: suite.as_variant(variant).into(), ..forms.clone() };
            if own.playable.cases.is_empty() {
                continue;
            }
            let started = Self::start(own, &env, &endpoints, replay.clone(), Vec::new()).await;
            let prepared = started.map_err(|error| PrepareError {
                message: format!("in the variant `{}`, {}", variant.name, error.message),
                ..error
            })?;
            variants.push((variant.name.clone(), prepared.into()));
        }
        Self::start(forms, &env, &endpoints, replay, variants).await
    }

    async fn start(
        SuiteForms { playable, stored: stored_suite, secrets }: SuiteForms,
        env: &Env,
        endpoints: &Endpoints,
        replay: Option<Arc<Replay>>,
        variants: Vec<(String, Arc<Self>)>,
    ) -> Result<Self, PrepareError> {
        let suite = match variants.is_empty() {
            true => playable.clone(),
            false => Suite { target: Target::Absent, ..Suite::clone(&playable) }.into(),
        };
        if let Some(why) = unsupported_tool_change(&suite) {
            return Err(PrepareError::new(Party::Target, why));
        }
        let checked = replay.as_ref().map(|replay| replay.check(&suite)).transpose();
        let recorded_variables = checked.map_err(|why| PrepareError::new(Party::Target, why))?;
        let otlp = Receiver::start(&suite).await?;
        let env = otlp.as_ref().map(|otlp| otlp.announced_in(env)).unwrap_or(env.clone());
        let between_turns = Arc::default();
        let preparation = Preparation {
            suite: &suite,
            env: &env,
            endpoints: endpoints.clone(),
            replays: replay.is_some(),
            recorded_variables: recorded_variables.unwrap_or_default(),
            between_turns,
        };
        let mut role_models = Vec::new();
        for (party, spec) in supporting_roles(&suite).collect::<Vec<_>>() {
            role_models
                .push(preparation.role_model(party, spec)?.with_tools(&preparation, spec).await?);
        }
        let ensemble = ensemble_of(&suite).iter().map(|model| {
            let grader = suite.grader.clone().unwrap_or_default();
            preparation.role_model(Party::Grader, &AgentSpec { model: model.clone(), ..grader })
        });
        let ensemble = ensemble.collect::<Result<_, _>>()?;
        let target = live_target(&preparation)
            .await
            .map_err(|error| PrepareError::new(error.party, secrets.hide(&error.message)))?;
        let python_checks =
            PythonChecks::start(&suite, &env).await.map_err(|why| PrepareError {
                key: Some("check"),
                ..PrepareError::new(Party::Grader, secrets.hide(&why))
            })?;
        let timeout = Duration::try_from_secs_f64(suite.run.per_turn_timeout_seconds);
        let patience = Patience {
            timeout: timeout.unwrap_or(Duration::from_secs(u32::MAX.into())),
            max_retries: suite.run.max_retries_per_turn,
        };
        Ok(Self {
            between_turns: preparation.between_turns,
            suite: playable,
            stored_suite,
            env,
            secrets,
            patience,
            replay,
            target,
            python_checks,
            otlp,
            executor: None,
            role_models,
            ensemble,
            variants,
        })
    }

    /// A prepared suite that plays nothing here, and so needs no key. A run is played by `executor`.
    pub fn offstage(
        suite: Arc<Suite>,
        env: Env,
        executor: Option<Arc<dyn RemoteExecutor>>,
    ) -> Self {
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
            python_checks: PythonChecks::default(),
            otlp: None,
            executor,
            between_turns: Arc::default(),
            role_models: Vec::new(),
            ensemble: Vec::new(),
            variants: Vec::new(),
        }
    }

    /// `value` as a journal would contain it, with no secret.
    pub fn stored_json(&self, value: &impl serde::Serialize) -> serde_json::Result<String> {
        crate::journal::json_without_secrets(value, &self.secrets)
    }

    /// Its cases are as they are stored, with markers in place of secrets.
    pub fn suite(&self) -> &Arc<Suite> {
        &self.suite
    }

    /// Lets the target's processes end by themselves. Dropping the prepared suite kills them.
    pub async fn dismiss(&self) {
        for (_, variant) in &self.variants {
            variant.dismiss_own().await;
        }
        self.dismiss_own().await;
    }

    async fn dismiss_own(&self) {
        self.target.dismiss().await;
        self.python_checks.close().await;
        for toolkit in
            self.speakers().filter_map(|role_model| role_model.toolkit.as_ref()).collect::<Vec<_>>()
        {
            toolkit.close().await;
        }
    }

    /// What plays `case`, if a variant does.
    pub(crate) fn of_variant(&self, case: &Case) -> Option<&Arc<Self>> {
        let own = self.variants.iter().find(|(name, _)| case.variant.as_ref() == Some(name));
        own.map(|(_, prepared)| prepared)
    }

    /// The roles that take turns, and so may use tools.
    pub(crate) fn speakers(&self) -> impl Iterator<Item = &RoleModel> {
        self.role_model(Party::Tester).into_iter().chain(self.target.role_model())
    }

    pub(crate) fn role_model(&self, party: Party) -> Result<&RoleModel, Halt> {
        let role_model = self.role_models.iter().find(|role_model| role_model.party == party);
        role_model.ok_or_else(|| Halt::error(party, format!("the suite names no {party}")))
    }

    pub(crate) fn rubric_judges(&self) -> Result<&[RoleModel], Halt> {
        match &self.ensemble[..] {
            [] => self.role_model(Party::Grader).map(std::slice::from_ref),
            members => Ok(members),
        }
    }
}

impl Preparation<'_> {
    pub(crate) fn role_model(
        &self,
        party: Party,
        spec: &AgentSpec,
    ) -> Result<RoleModel, PrepareError> {
        let reply_source = match &spec.model {
            model if model.is_fake() => ReplySource::Fake,
            _ if self.replays => ReplySource::Replayed,
            model => {
                let client =
                    self.endpoints.client(model).map_err(|e| PrepareError::new(party, e))?;
                if self.suite.run.max_cost_usd.is_some() && !client.has_price() {
                    let message = format!(
                        "--max-cost cannot be kept, since the price of {} is not known; set \
                         `{party}.price: {{input: …, output: …}}` in dollars per million tokens, \
                         or use --max-calls",
                        model.model
                    );
                    return Err(PrepareError::new(party, message));
                }
                ReplySource::Live(client)
            }
        };
        Ok(RoleModel::new(party, spec, reply_source))
    }
}

/// The models that the suite's cases would call.
pub fn models_of(suite: &Suite) -> Vec<(Party, &ModelSpec)> {
    let target =
        suite.targets().filter_map(Target::agent).map(|agent| (Party::Target, &agent.model));
    let supporting = supporting_roles(suite).map(|(party, spec)| (party, &spec.model));
    let ensemble = ensemble_of(suite).iter().map(|model| (Party::Grader, model));
    target.chain(supporting).chain(ensemble).collect()
}

/// A role that no case needs is left out, and so needs no key.
fn supporting_roles(suite: &Suite) -> impl Iterator<Item = (Party, &AgentSpec)> {
    let cases = || suite.cases.iter();
    let grades = cases().any(|case| case.has_statements() || !case.dimensions.is_empty())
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
    suite.cases.iter().any(|case| case.has_rubrics())
}

fn ensemble_of(suite: &Suite) -> &[ModelSpec] {
    if has_rubrics(suite) { &suite.ensemble } else { &[] }
}
