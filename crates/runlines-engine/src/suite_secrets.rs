//! The secrets that a suite uses, and the suite as it may be stored.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use runlines_core::env::{
    Env, LostSecret, Restorer, Secrets, escape_unnamed_markers, names_a_secret,
    referenced_variables,
};
use runlines_core::suite::{AgentSpec, McpTransport, ModelSpec, SecretPlace, Suite};
use runlines_core::text::rewrite_strings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The environment's evident secrets, and every variable that `suite` uses as a key or puts in a
/// header or a URL.
pub fn secrets_of(suite: &Suite, env: &Env) -> Secrets {
    let mut used = Used::default();
    let targets = [&suite.target].into_iter().chain(suite.targets());
    for place in targets.flat_map(|target| target.facts().secret_places) {
        match place {
            SecretPlace::Agent(agent) => used.agent(agent),
            SecretPlace::Url(url) => used.0.extend(referenced_variables(url)),
            SecretPlace::Headers(headers) => used.request("", headers),
            SecretPlace::Settings(settings) => used.variables(settings),
            SecretPlace::Json(value) => used.field("", value),
        }
    }
    let roles = [&suite.tester, &suite.observer, &suite.grader].into_iter().flatten();
    roles.for_each(|agent| used.agent(agent));
    suite.ensemble.iter().for_each(|model| used.model(model));
    env.secrets(used.0)
}

/// Names of variables.
#[derive(Default)]
struct Used<'a>(Vec<&'a str>);

impl<'a> Used<'a> {
    fn agent(&mut self, agent: &'a AgentSpec) {
        self.model(&agent.model);
        for server in &agent.mcp_servers {
            match &server.transport {
                McpTransport::Stdio { env, args, .. } => {
                    self.variables(env);
                    self.arguments(args);
                }
                McpTransport::StreamableHttp { url, headers }
                | McpTransport::Sse { url, headers } => self.request(url, headers),
            }
        }
    }

    fn model(&mut self, model: &'a ModelSpec) {
        self.0.extend(
            [&model.api_key_env, &model.base_url_env].into_iter().flatten().map(String::as_str),
        );
        self.request(model.base_url.as_deref().unwrap_or_default(), &model.headers);
        model.extra_body.iter().for_each(|(name, value)| self.field(name, value));
    }

    fn request(&mut self, url: &'a str, headers: &'a BTreeMap<String, String>) {
        let texts = headers.values().map(String::as_str).chain([url]);
        self.0.extend(texts.flat_map(referenced_variables));
    }

    fn variables(&mut self, settings: &'a BTreeMap<String, String>) {
        settings.iter().for_each(|(name, text)| self.setting(name, text));
    }

    fn arguments(&mut self, words: &'a [String]) {
        let before = [""].into_iter().chain(words.iter().map(String::as_str));
        for (before, word) in before.zip(words) {
            self.setting(word.split_once(['=', ':']).map_or(before, |(name, _)| name), word);
        }
    }

    fn field(&mut self, name: &str, value: &'a Value) {
        match value {
            Value::String(text) => self.setting(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.field(name, item)),
            Value::Object(fields) => {
                fields.iter().for_each(|(name, value)| self.field(name, value))
            }
            _ => {}
        }
    }

    fn setting(&mut self, name: &str, text: &'a str) {
        if text.contains("${") && (names_a_secret(name) || text.contains("://")) {
            self.0.extend(referenced_variables(text));
        }
    }
}

/// `suite` as a journal stores it and reports show it.
pub fn without_secrets(suite: &Arc<Suite>, secrets: &Secrets) -> Arc<Suite> {
    let cases: Vec<_> = suite.cases.iter().map(|case| hidden(&**case, secrets)).collect();
    let settings = hidden(&**suite, secrets);
    if settings.is_none() && cases.iter().all(Option::is_none) {
        return Arc::clone(suite);
    }
    let cases = cases.into_iter().zip(&suite.cases);
    let cases = cases.map(|(hidden, case)| hidden.map_or_else(|| Arc::clone(case), Arc::new));
    let mut stored = settings.unwrap_or_else(|| Suite::clone(suite));
    // A resume needs these to find the `.env` file, before it can restore anything.
    (stored.dir, stored.file) = (suite.dir.clone(), suite.file.clone());
    (stored.baseline_dir, stored.improve_dir) =
        (suite.baseline_dir.clone(), suite.improve_dir.clone());
    stored.run.output_dir = suite.run.output_dir.clone();
    Arc::new(Suite { cases: cases.collect(), ..stored })
}

/// `None` if nothing had to change.
fn hidden<T: Serialize + DeserializeOwned>(value: &T, secrets: &Secrets) -> Option<T> {
    let text = serde_json::to_string(value).ok().filter(|text| secrets.may_change(text))?;
    let mut json = serde_json::to_value(value).ok()?;
    rewrite_strings(&mut json, &mut |text| {
        Cow::Owned(secrets.hide(&escape_unnamed_markers(text)).into_owned())
    });
    serde_json::from_str(&Some(json.to_string()).filter(|hidden| *hidden != text)?).ok()
}

/// A suite in the two forms that a run needs.
#[derive(Clone)]
pub(crate) struct SuiteForms {
    /// Its prompts and settings are real. Its cases are as stored: each trial restores its own.
    pub(crate) playable: Arc<Suite>,
    pub(crate) stored: Arc<Suite>,
    pub(crate) secrets: Secrets,
}

impl SuiteForms {
    /// `suite` may come from a file or from a journal.
    pub(crate) fn of(suite: &Arc<Suite>, env: &Env) -> Result<Self, LostSecret> {
        let mut restorer = Restorer::new(env);
        let restored = restorer.value(&**suite).map_err(|_| LostSecret::Unnamed)?;
        // A prompt may well say `[secret]`.
        restorer.lost.filter(|lost| *lost != LostSecret::Unnamed).map_or(Ok(()), Err)?;
        let real = restored.as_ref().unwrap_or(suite);
        let secrets = secrets_of(real, env).including(env, restorer.variables);
        let stored = without_secrets(suite, &secrets);
        let playable = match restored.is_none() && Arc::ptr_eq(&stored, suite) {
            true => Arc::clone(suite),
            false => Arc::new(Suite { cases: stored.cases.clone(), ..real.clone() }),
        };
        Ok(Self { playable, stored, secrets })
    }
}
