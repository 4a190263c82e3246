//! From the command line's flags and PyHarness's variables to a model.

use runlines_core::env::Env;
use runlines_core::suite::ModelSpec;
use runlines_llm::names_provider;

/// The model that needs no server: it repeats what it was told.
pub const DUMMY: &str = "dummy";
/// Stands for the key that was given as a flag.
const KEY_VARIABLE: &str = "RUNLINES_API_KEY";
const OPENROUTER_KEY: &str = "OPENROUTER_API_KEY";

/// What the user said about the model. It contains a key, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct ModelChoice {
    pub model: Option<String>,
    pub provider: Option<Provider>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
}

/// PyHarness's `--provider`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Dummy,
    Http,
}

impl ModelChoice {
    /// `env` with the given key in it. It is for model calls only, not for child processes.
    pub(crate) fn with_key(&self, env: &Env) -> Env {
        env.iter().chain(self.api_key.as_deref().map(|key| (KEY_VARIABLE, key))).collect()
    }

    /// `None` is the dummy. `env` comes from [`Self::with_key`].
    pub(crate) fn spec(&self, env: &Env) -> Option<ModelSpec> {
        let is_set = |name| env.get(name).is_some();
        let named = self.model.as_deref().filter(|name| *name != "default");
        let name =
            named.or(env.get("RUNLINES_MODEL")).or(env.get("PYHARNESS_MODEL")).unwrap_or(DUMMY);
        let is_http = self.provider == Some(Provider::Http);
        if self.provider == Some(Provider::Dummy)
            || (name == DUMMY && !is_http && self.base_url.is_none())
        {
            return None;
        }
        let has_openai_address = is_set("OPENAI_BASE_URL") || is_set("OPENAI_API_BASE");
        let model = match name {
            _ if names_provider(name) || self.base_url.is_some() => name.to_owned(),
            _ if is_set("OPENROUTER_BASE_URL") => format!("openrouter:{name}"),
            _ if has_openai_address => name.to_owned(),
            _ if is_set(OPENROUTER_KEY) && name.contains('/') => format!("openrouter:{name}"),
            _ if is_http => format!("deepseek:{name}"),
            _ => name.to_owned(),
        };
        // PyHarness's `http` provider takes its key from this variable, wherever it is pointed.
        let borrows_key = is_http
            && !names_provider(name)
            && (self.base_url.is_some()
                || (model.starts_with("deepseek:") && !is_set("DEEPSEEK_API_KEY")));
        let keys = [KEY_VARIABLE].into_iter().chain(borrows_key.then_some(OPENROUTER_KEY));
        let mut spec = ModelSpec {
            base_url: self.base_url.clone(),
            api_key_env: keys.into_iter().find(|name| is_set(name)).map(Into::into),
            ..ModelSpec::named(model)
        };
        (spec.sampling.temperature, spec.sampling.max_tokens) = (self.temperature, self.max_tokens);
        Some(spec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The model and the variable that is named for its key.
    fn chosen(model: &str, provider: Option<Provider>, variables: &[&str]) -> String {
        let choice = ModelChoice { model: Some(model.into()), provider, ..ModelChoice::default() };
        let spec = choice.spec(&variables.iter().map(|name| (*name, "set")).collect());
        spec.map_or("the dummy".into(), |spec| {
            format!("{} {}", spec.model, spec.api_key_env.unwrap_or_default())
        })
    }

    #[test]
    fn flags_and_variables_choose_the_endpoint() {
        let http = Some(Provider::Http);
        assert_eq!(chosen("default", None, &[OPENROUTER_KEY]), "the dummy");
        assert_eq!(chosen("gpt-5", Some(Provider::Dummy), &[]), "the dummy");
        assert_eq!(chosen("default", None, &["PYHARNESS_MODEL"]), "set ");
        assert_eq!(chosen("gpt-5", None, &[OPENROUTER_KEY]), "gpt-5 ");
        assert_eq!(chosen("a/b", None, &[OPENROUTER_KEY]), "openrouter:a/b ");
        assert_eq!(chosen("llama3:8b", http, &["OPENROUTER_BASE_URL"]), "openrouter:llama3:8b ");
        assert_eq!(chosen("ollama:x", http, &["OPENROUTER_BASE_URL", OPENROUTER_KEY]), "ollama:x ");
        assert_eq!(chosen("m", http, &["OPENAI_BASE_URL", OPENROUTER_KEY]), "m ");
        assert_eq!(chosen("m", http, &[OPENROUTER_KEY]), "deepseek:m OPENROUTER_API_KEY");
        assert_eq!(
            chosen("m", http, &[KEY_VARIABLE, OPENROUTER_KEY]),
            "deepseek:m RUNLINES_API_KEY"
        );
    }
}
