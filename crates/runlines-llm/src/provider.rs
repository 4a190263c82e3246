//! The providers that a model's prefix can name.

use reqwest::Url;

#[derive(PartialEq)]
pub(crate) struct Provider {
    pub(crate) prefixes: &'static [&'static str],
    /// Azure has one for each customer, and Bedrock for each region.
    pub(crate) url: Option<&'static str>,
    domains: &'static [&'static str],
    pub(crate) url_variables: &'static [&'static str],
    pub(crate) key_variables: &'static [&'static str],
    /// Its name in the price table.
    pub(crate) price_list: Option<&'static str>,
}

pub(crate) static OPENAI: Provider = Provider {
    prefixes: &["openai"],
    url: Some("https://api.openai.com/v1"),
    domains: &["api.openai.com"],
    url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    key_variables: &["OPENAI_API_KEY"],
    price_list: Some("openai"),
};
pub(crate) static ANTHROPIC: Provider = Provider {
    prefixes: &["anthropic"],
    url: Some("https://api.anthropic.com/v1"),
    domains: &["api.anthropic.com"],
    url_variables: &["ANTHROPIC_BASE_URL"],
    key_variables: &["ANTHROPIC_API_KEY"],
    price_list: Some("anthropic"),
};
pub(crate) static AZURE: Provider = Provider {
    prefixes: &["azure", "azure_openai"],
    url: None,
    domains: &["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"],
    url_variables: &["AZURE_OPENAI_ENDPOINT"],
    key_variables: &["AZURE_OPENAI_API_KEY"],
    price_list: Some("azure"),
};
static GEMINI: Provider = Provider {
    prefixes: &["gemini", "google", "google_genai"],
    url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
    domains: &["generativelanguage.googleapis.com"],
    url_variables: &["GEMINI_BASE_URL"],
    key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    price_list: Some("google"),
};
pub(crate) static OPENROUTER: Provider = Provider {
    prefixes: &["openrouter"],
    url: Some("https://openrouter.ai/api/v1"),
    domains: &["openrouter.ai"],
    url_variables: &["OPENROUTER_BASE_URL"],
    key_variables: &["OPENROUTER_API_KEY"],
    price_list: Some("openrouter"),
};
pub(crate) static DEEPSEEK: Provider = Provider {
    prefixes: &["deepseek"],
    url: Some("https://api.deepseek.com"),
    domains: &["api.deepseek.com"],
    url_variables: &["DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"],
    key_variables: &["DEEPSEEK_API_KEY"],
    price_list: Some("deepseek"),
};
pub(crate) static OLLAMA: Provider = Provider {
    prefixes: &["ollama"],
    url: Some("http://localhost:11434/v1"),
    domains: &["ollama.com"],
    url_variables: &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
    key_variables: &["OLLAMA_API_KEY"],
    price_list: None,
};
pub(crate) static BEDROCK: Provider = Provider {
    prefixes: &["bedrock", "bedrock_converse"],
    url: None,
    domains: &[],
    url_variables: &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"],
    key_variables: &[crate::aws::TOKEN_VARIABLE],
    price_list: Some("aws"),
};

static ALL: [&Provider; 8] =
    [&OPENAI, &ANTHROPIC, &AZURE, &GEMINI, &BEDROCK, &OPENROUTER, &DEEPSEEK, &OLLAMA];

impl Provider {
    /// The provider that a model's prefix names, and the rest of the name.
    pub(crate) fn split(model: &str) -> Option<(&'static Self, &str)> {
        let (prefix, name) = model.split_once(':')?;
        let has_prefix =
            |p: &&Self| p.prefixes.iter().any(|known| known.eq_ignore_ascii_case(prefix));
        Some((ALL.into_iter().find(has_prefix)?, name))
    }

    pub(crate) fn owning(url: &Url) -> Option<&'static Self> {
        let host = url.host_str()?;
        // Others can rent names below amazonaws.com, so the whole name must fit.
        let region = host.strip_prefix("bedrock-runtime.").and_then(|h| h.split('.').next());
        let own =
            region.filter(|region| !region.starts_with("s3")).and_then(crate::aws::bedrock_url);
        if own.is_some_and(|own| own == url.origin().ascii_serialization()) {
            return Some(&BEDROCK);
        }
        let is_under = |domain: &&str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        ALL.into_iter().find(|provider| provider.domains.iter().any(is_under))
    }

    pub(crate) fn all_prefixes() -> String {
        ALL.map(|provider| provider.prefixes[0]).join(", ")
    }
}

/// Whether `model` begins with a provider's prefix, as `ollama:x` does and `llama3:8b` does not.
pub fn names_provider(model: &str) -> bool {
    Provider::split(model).is_some()
}

/// The name as its provider knows it.
pub fn without_provider(model: &str) -> &str {
    Provider::split(model).map_or(model, |(_, name)| name)
}
