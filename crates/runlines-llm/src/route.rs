//! From a model's settings to an address, a format and headers.

use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use runlines_core::env::{Env, Secrets, UnsetVariable, names_a_secret, referenced_variables};
use runlines_core::suite::{Api, ModelSpec, Sampling};

use crate::aws::{self, AccessKey};
use crate::http::is_loopback;
use crate::provider::{ANTHROPIC, AZURE, BEDROCK, OLLAMA, OPENAI, Provider};

const NO_AWS_CREDENTIALS: &str = "Bedrock needs AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and \
    AWS_SECRET_ACCESS_KEY; for a profile, `aws configure export-credentials --format env` prints them";

/// Settings that cannot make a call. The message says what to change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

impl From<UnsetVariable> for SetupError {
    fn from(unset: UnsetVariable) -> Self {
        Self(format!("{unset}; set it in the environment or in .env"))
    }
}

pub(crate) struct Route {
    pub(crate) provider: &'static Provider,
    /// Whether the address is the provider's own.
    pub(crate) is_own: bool,
    pub(crate) model: String,
    pub(crate) api: Api,
    pub(crate) base: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) key_variable: Option<String>,
    /// What each request is signed with, and the region.
    pub(crate) signer: Option<(AccessKey, String)>,
    pub(crate) secrets: Secrets,
}

impl Route {
    pub(crate) fn resolve(spec: &ModelSpec, env: &Env) -> Result<Self, SetupError> {
        let written = env.expand(spec.model.trim())?;
        let prefixed = Provider::split(&written).filter(|_| !spec.verbatim);
        let (named, model) = prefixed.unwrap_or_else(|| {
            let is_claude = !spec.verbatim && written.starts_with("claude");
            let is_anthropic = is_claude || spec.api == Some(Api::Messages);
            (if is_anthropic { &ANTHROPIC } else { &OPENAI }, &written)
        });
        if model.is_empty() {
            return Err(SetupError("`model` is empty; write it as openai:gpt-5.4-mini".into()));
        }
        let (address, is_usual) = address(spec, named, env)?;
        let mut base = parse_base(&address, named)?;
        let owner = Provider::owning(&base);
        if let (None, Some(_), true, Some((prefix, _))) =
            (prefixed, owner, is_usual, model.split_once(':'))
            && named.url == Some(&address)
            && prefix != "ft"
        {
            let known = Provider::all_prefixes();
            return Err(SetupError(format!(
                "`{prefix}:` names no known provider; use one of {known}, or set `base_url`"
            )));
        }
        let provider = owner.unwrap_or(named);
        let api = spec.api.unwrap_or(match named {
            _ if named == &ANTHROPIC => Api::Messages,
            _ if named == &BEDROCK => Api::Converse,
            _ => Api::Chat,
        });
        complete_path(&mut base, provider, api);
        let mut route = Self {
            provider,
            is_own: owner.is_some(),
            model: model.to_owned(),
            api,
            base,
            headers: HeaderMap::new(),
            key_variable: None,
            signer: None,
            secrets: Secrets::default(),
        };
        if is_usual || route.is_own || is_loopback(&route.base) {
            route.signer = route.choose_signer(spec, env)?;
        }
        if route.signer.is_none() {
            route.key_variable = route.choose_key(spec, env, is_usual.then_some(named))?;
        }
        route.fill_headers(spec, env)?;
        route.key_variable =
            route.signer.as_ref().map(|_| aws::KEY_VARIABLES[0].into()).or(route.key_variable);
        Ok(route)
    }

    /// As in AWS's own SDKs, a Bedrock API key comes before an access key.
    fn choose_signer(
        &self,
        spec: &ModelSpec,
        env: &Env,
    ) -> Result<Option<(AccessKey, String)>, SetupError> {
        let has_token = spec.api_key_env.is_some()
            || env.get(aws::TOKEN_VARIABLE).is_some()
            || spec.headers.keys().any(|name| names_a_secret(name));
        if self.provider != &BEDROCK || has_token {
            return Ok(None);
        }
        let key = match AccessKey::of(env) {
            Some(key) => key,
            None if self.is_own => return Err(SetupError(NO_AWS_CREDENTIALS.into())),
            None => return Ok(None),
        };
        let in_host =
            self.base.host_str().filter(|_| self.is_own).and_then(|h| h.split('.').nth(1));
        let region = in_host.or(aws::region(env));
        let region = region.ok_or_else(|| UnsetVariable(aws::REGION_VARIABLES[0].into()))?;
        Ok(Some((key, region.into())))
    }

    /// A provider's key goes only to its own address, to the one that its own variable gives, and
    /// to this machine.
    fn choose_key(
        &self,
        spec: &ModelSpec,
        env: &Env,
        paired: Option<&Provider>,
    ) -> Result<Option<String>, SetupError> {
        if let Some(name) = &spec.api_key_env {
            return env
                .get(name)
                .map(|_| Some(name.clone()))
                .ok_or(UnsetVariable(name.clone()).into());
        }
        let trusted = (self.is_own || is_loopback(&self.base)).then_some(self.provider);
        let mut usual = trusted.into_iter().chain(paired).flat_map(|p| p.key_variables);
        let found = usual.find(|name| env.get(name).is_some());
        if found.is_none() && self.is_own && !spec.headers.keys().any(|name| names_a_secret(name)) {
            return Err(UnsetVariable(self.provider.key_variables[0].into()).into());
        }
        Ok(found.map(|name| name.to_string()))
    }

    fn fill_headers(&mut self, spec: &ModelSpec, env: &Env) -> Result<(), SetupError> {
        self.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.api == Api::Messages {
            self.add_header("anthropic-version", "2023-06-01")?;
        }
        let key = self.key_variable.as_deref().and_then(|name| env.get(name)).map(str::trim);
        match key {
            Some(key) if self.api == Api::Messages => self.add_header("x-api-key", key)?,
            Some(key) if self.provider == &AZURE => self.add_header("api-key", key)?,
            Some(key) => self.add_header("authorization", &format!("Bearer {key}"))?,
            None => {}
        }
        let mut secrets: Vec<String> =
            key.into_iter().chain(self.base.password()).map(Into::into).collect();
        secrets.extend(self.signer.iter().flat_map(|(key, _)| key.secrets()).map(Into::into));
        secrets.extend(
            self.base.query_pairs().filter(|(name, _)| names_a_secret(name)).map(|p| p.1.into()),
        );
        for (name, template) in &spec.headers {
            let value = env.expand(template)?;
            self.add_header(name, value.trim())?;
            secrets
                .extend(referenced_variables(template).filter_map(|v| env.get(v)).map(Into::into));
            secrets.extend(
                value.split_whitespace().last().filter(|_| names_a_secret(name)).map(Into::into),
            );
        }
        self.secrets = Secrets::new(secrets.iter().map(String::as_str));
        Ok(())
    }

    fn add_header(&mut self, name: &str, value: &str) -> Result<(), SetupError> {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(SetupError(format!(
                "the header {name:?} or its value contains a character that HTTP does not allow; look for a line break"
            )));
        };
        value.set_sensitive(names_a_secret(name));
        self.headers.insert(header, value);
        Ok(())
    }

    pub(crate) fn url(&self, operation: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{operation}", self.base.path().trim_end_matches('/')));
        url
    }

    /// Without user, password and query.
    pub(crate) fn address(&self) -> String {
        self.base.origin().ascii_serialization() + self.base.path().trim_end_matches('/')
    }
}

/// A setting that the user gave and that the format lacks.
pub(crate) fn setting_not_in(api: Api, sampling: &Sampling) -> Option<&'static str> {
    let lacking = [
        ("seed", api != Api::Chat && sampling.seed.is_some()),
        ("frequency_penalty", api != Api::Chat && sampling.frequency_penalty.is_some()),
        ("presence_penalty", api != Api::Chat && sampling.presence_penalty.is_some()),
        ("stop", api == Api::Responses && !sampling.stop.is_empty()),
    ];
    lacking.into_iter().find_map(|(key, is_lacking)| is_lacking.then_some(key))
}

/// The address, and whether it is the provider's or comes from the provider's own variable.
fn address(spec: &ModelSpec, provider: &Provider, env: &Env) -> Result<(String, bool), SetupError> {
    let variable = spec.base_url_env.as_deref();
    if let Some(url) = &spec.base_url {
        let is_usual = referenced_variables(url).any(|name| provider.url_variables.contains(&name));
        return Ok((env.expand(url)?, is_usual));
    }
    if let Some(name) = variable {
        let url = env.get(name).ok_or_else(|| UnsetVariable(name.into()))?;
        return Ok((url.into(), provider.url_variables.contains(&name)));
    }
    let url = provider.url_variables.iter().find_map(|name| env.get(name)).or(provider.url);
    if url.is_none() && provider == &BEDROCK {
        let region =
            aws::region(env).ok_or_else(|| UnsetVariable(aws::REGION_VARIABLES[0].into()))?;
        let misspelt = || SetupError(format!("{region:?} is not an AWS region, such as us-east-1"));
        return Ok((aws::bedrock_url(region).ok_or_else(misspelt)?, true));
    }
    Ok((url.ok_or_else(|| UnsetVariable(provider.url_variables[0].into()))?.into(), true))
}

fn parse_base(address: &str, provider: &Provider) -> Result<Url, SetupError> {
    let address = match address.trim() {
        host if provider == &OLLAMA && !host.contains(':') => format!("http://{host}:11434"),
        host if provider == &OLLAMA && !host.contains("://") => format!("http://{host}"),
        url => url.to_owned(),
    };
    Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(
        || {
            SetupError(
                "the base URL is not an HTTP address; write it as http://localhost:8080/v1".into(),
            )
        },
    )
}

/// People paste a whole request URL, or leave out the version as the provider's SDK does.
fn complete_path(base: &mut Url, provider: &Provider, api: Api) {
    let path = base.path().trim_end_matches('/');
    let operations = ["/chat/completions", "/responses", "/messages"];
    let path = match operations.iter().find_map(|operation| path.strip_suffix(operation)) {
        Some(path) => path.to_owned(),
        None if api == Api::Messages && !path.ends_with("/v1") => format!("{path}/v1"),
        None if path.is_empty() && provider == &AZURE => "/openai/v1".into(),
        None if path.is_empty() && (provider == &OLLAMA || provider == &ANTHROPIC) => "/v1".into(),
        None => path.to_owned(),
    };
    base.set_path(&path);
}
