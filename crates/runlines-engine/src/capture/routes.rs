//! The variables that SDKs take a provider's address from, and where each one's calls go.

use std::collections::BTreeSet;

use axum::http::HeaderMap;
use reqwest::Url;
use runlines_core::env::Env;
use runlines_llm::aws;

use super::bedrock::BedrockAccess;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    OpenAi,
    Anthropic,
    Azure,
    Gemini,
    Vertex,
    Bedrock,
    Ollama,
}

/// When a variable is pointed at the proxy.
#[derive(Clone, Copy, PartialEq)]
enum When {
    Always,
    /// Only if the user set it. Some libraries fail or choose another provider when it is there.
    IfSet,
}

const VARIABLES: [(&str, Provider, When); 16] = [
    ("OPENAI_BASE_URL", Provider::OpenAi, When::Always),
    ("OPENAI_API_BASE", Provider::OpenAi, When::IfSet),
    ("ANTHROPIC_BASE_URL", Provider::Anthropic, When::Always),
    ("ANTHROPIC_API_URL", Provider::Anthropic, When::IfSet),
    ("ANTHROPIC_API_BASE", Provider::Anthropic, When::IfSet),
    ("AZURE_OPENAI_ENDPOINT", Provider::Azure, When::IfSet),
    ("AZURE_API_BASE", Provider::Azure, When::IfSet),
    ("GOOGLE_GEMINI_BASE_URL", Provider::Gemini, When::Always),
    ("GEMINI_API_BASE", Provider::Gemini, When::Always),
    ("GOOGLE_VERTEX_BASE_URL", Provider::Vertex, When::Always),
    ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", Provider::Bedrock, When::Always),
    ("AWS_BEDROCK_RUNTIME_ENDPOINT", Provider::Bedrock, When::Always),
    ("ANTHROPIC_BEDROCK_BASE_URL", Provider::Bedrock, When::Always),
    ("OLLAMA_HOST", Provider::Ollama, When::Always),
    ("OLLAMA_API_BASE", Provider::Ollama, When::Always),
    ("OLLAMA_BASE_URL", Provider::Ollama, When::IfSet),
];

#[derive(Debug)]
pub(super) struct Route {
    pub(super) variable: &'static str,
    pub(super) provider: Provider,
    /// The address that the agent would have used. `None` for the provider's own, where that
    /// depends on the request.
    upstream: Option<String>,
}

impl Provider {
    /// What an SDK needs before it sends anything.
    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Azure => &["AZURE_OPENAI_API_KEY", "AZURE_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY"],
            Self::Bedrock => &aws::KEY_VARIABLES[..2],
            Self::OpenAi | Self::Anthropic | Self::Vertex | Self::Ollama => &[],
        }
    }

    fn usual_address(self, env: &Env) -> Option<&str> {
        let first_set = |names: &[&str]| names.iter().find_map(|name| env.get(name));
        match self {
            Self::OpenAi => first_set(&["OPENAI_API_BASE"]).or(Some("https://api.openai.com/v1")),
            Self::Anthropic => first_set(&["ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"])
                .or(Some("https://api.anthropic.com")),
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
            Self::Bedrock => first_set(&["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"]),
            Self::Ollama => Some("http://localhost:11434"),
            Self::Azure | Self::Vertex => None,
        }
    }

    /// Whether its calls work through the proxy as they would without it.
    fn can_be_redirected(self, env: &Env, replays: bool) -> bool {
        match self {
            Self::Bedrock => replays || BedrockAccess::of(env).is_some(),
            // Given an address, Google's SDK no longer looks for the project and the location.
            Self::Vertex => {
                let has = |name| env.get(name).is_some();
                has("GOOGLE_VERTEX_BASE_URL")
                    || (has("GOOGLE_CLOUD_PROJECT") && has("GOOGLE_CLOUD_LOCATION"))
            }
            _ => true,
        }
    }
}

impl Route {
    /// `recorded` has the variables that the replayed run's calls came through, if one is replayed.
    pub(super) fn all(env: &Env, recorded: Option<&BTreeSet<String>>) -> Vec<Self> {
        let route = |(variable, provider, when): (&'static str, Provider, When)| {
            let is_wanted = when == When::Always || env.get(variable).is_some();
            let is_used = (is_wanted && provider.can_be_redirected(env, recorded.is_some()))
                || recorded.is_some_and(|recorded| recorded.contains(variable));
            let upstream = env.get(variable).or(provider.usual_address(env)).map(|address| {
                match address.trim().trim_end_matches('/') {
                    url if provider != Provider::Ollama || url.contains("://") => url.to_owned(),
                    host if host.contains(':') => format!("http://{host}"),
                    host => format!("http://{host}:11434"),
                }
            });
            is_used.then_some(Self { variable, provider, upstream })
        };
        VARIABLES.into_iter().filter_map(route).collect()
    }

    /// What its SDKs expect at the end of the address.
    pub(super) fn suffix(&self) -> &'static str {
        if self.provider == Provider::OpenAi { "/v1" } else { "" }
    }

    /// The address that a client has which was not told of the proxy.
    pub(super) fn address(&self, env: &Env) -> Option<String> {
        let region = aws::region(env).filter(|_| self.provider == Provider::Bedrock);
        self.upstream.clone().or_else(|| aws::bedrock_url(region?))
    }

    /// Where a request goes. `path` is below the route's address, and may have a query.
    pub(super) fn url(&self, path: &str, headers: &HeaderMap, env: &Env) -> Option<Url> {
        let address = match (&self.upstream, self.provider) {
            (Some(address), _) => address.clone(),
            (None, Provider::Vertex) => vertex_address(path)?,
            (None, Provider::Bedrock) => {
                let signed_for = aws::Signature::of(headers).map(|signature| signature.region);
                aws::bedrock_url(signed_for.or(aws::region(env))?)?
            }
            (None, _) => return None,
        };
        let is_bare = Url::parse(&address).ok()?.path() == "/";
        // The AI SDK and LiteLLM add the version only to the provider's own address.
        let version = match self.provider {
            Provider::Anthropic if is_bare && path.starts_with("/messages") => "/v1",
            Provider::Gemini if is_bare && GEMINI_ROOTS.iter().any(|r| path.starts_with(r)) => {
                "/v1beta"
            }
            _ => "",
        };
        // LiteLLM takes a whole request URL as an address too.
        let whole = ["/v1/messages", "/chat/completions", "/api/chat", "/api/generate"];
        let repeated = whole.iter().find(|end| path.starts_with(*end) && address.ends_with(*end));
        let path = &path[repeated.map_or(0, |end| end.len())..];
        Url::parse(&format!("{address}{version}{path}")).ok()
    }
}

const GEMINI_ROOTS: [&str; 2] = ["/models/", "/cachedContents"];

fn vertex_address(path: &str) -> Option<String> {
    let location = path.split_once("/locations/").and_then(|(_, rest)| rest.split('/').next());
    let is_name = |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    match location {
        None | Some("global") => Some("https://aiplatform.googleapis.com".into()),
        Some(area @ ("us" | "eu")) => Some(format!("https://aiplatform.{area}.rep.googleapis.com")),
        Some(name) => is_name(name).then(|| format!("https://{name}-aiplatform.googleapis.com")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is sent.
    fn url(variables: &[(&str, &str)], variable: &str, path: &str) -> Option<String> {
        let env: Env = variables.iter().copied().collect();
        let route = Route::all(&env, None).into_iter().find(|route| route.variable == variable)?;
        route.url(path, &HeaderMap::new(), &env).map(Into::into)
    }

    #[test]
    fn a_call_goes_where_it_would_have_gone() {
        let vertex = [("GOOGLE_CLOUD_PROJECT", "p"), ("GOOGLE_CLOUD_LOCATION", "global")];
        let bedrock = [("AWS_BEARER_TOKEN_BEDROCK", "t"), ("AWS_REGION", "eu-west-1")];
        let two = [("OPENAI_BASE_URL", "http://a.test/v1"), ("OPENAI_API_BASE", "http://b.test")];
        let whole = [("ANTHROPIC_API_BASE", "http://a.test/v1/messages")];
        #[rustfmt::skip]
        let cases = [
            (&[][..], "ANTHROPIC_BASE_URL", "/messages", "https://api.anthropic.com/v1/messages"),
            (&[], "ANTHROPIC_BASE_URL", "/v1/messages", "https://api.anthropic.com/v1/messages"),
            (&whole, "ANTHROPIC_API_BASE", "/v1/messages", "http://a.test/v1/messages"),
            (&[], "GEMINI_API_BASE", "/models/m:x", "https://generativelanguage.googleapis.com/v1beta/models/m:x"),
            (&vertex, "GOOGLE_VERTEX_BASE_URL", "/v1/locations/us-east5/m", "https://us-east5-aiplatform.googleapis.com/v1/locations/us-east5/m"),
            (&bedrock, "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "/model/a%3A0/converse", "https://bedrock-runtime.eu-west-1.amazonaws.com/model/a%3A0/converse"),
            (&[("OLLAMA_HOST", "box.test")], "OLLAMA_HOST", "/api/chat", "http://box.test:11434/api/chat"),
            (&two, "OPENAI_API_BASE", "/responses", "http://b.test/responses"),
            (&two[1..], "OPENAI_BASE_URL", "/responses", "http://b.test/responses"),
        ];
        for (variables, variable, path, expected) in cases {
            assert_eq!(url(variables, variable, path).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_variable_that_would_change_what_the_agent_does_is_left_alone() {
        for variable in [
            "OPENAI_API_BASE",
            "AZURE_OPENAI_ENDPOINT",
            "GOOGLE_VERTEX_BASE_URL",
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ] {
            assert_eq!(url(&[("AWS_REGION", "us-east-1")], variable, "/x"), None);
        }
    }
}
