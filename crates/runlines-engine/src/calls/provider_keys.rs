//! Keeping the keys of model providers from an agent that is replayed, so that a call which goes
//! around the proxy cannot be paid for. Its other credentials stay, since its tools really run.

use runlines_core::env::Env;
use runlines_core::suite::Suite;

use crate::models_of;

/// SDKs refuse to start without a key, and a `.env` file would fill in one that is missing.
pub(crate) const STAND_IN: &str = "replay";
const ALWAYS_SET: [&str; 2] = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"];
/// A word, or the start of a name, that says whose a credential is.
const OWNERS: &str = "AI AI21 AIMLAPI ANTHROPIC ANYSCALE AZURE_API BASETEN BEDROCK CEREBRAS CLAUDE \
    CO_API COHERE DASHSCOPE DATABRICKS DEEPINFRA DEEPSEEK FIREWORKS GEMINI GENAI GOOGLE_API GPT GROK \
    GROQ HELICONE HF HUGGINGFACE HUGGINGFACEHUB INFERENCE LITELLM LLAMA LLM MINIMAX MISTRAL MODEL \
    MOONSHOT NEBIUS NVIDIA OLLAMA OPENAI OPENROUTER PERPLEXITY PERPLEXITYAI PORTKEY PPLX REPLICATE \
    SAMBANOVA TOGETHER TOGETHERAI VERTEX VERTEXAI VOYAGE WATSONX XAI ZAI ZHIPUAI";
const CREDENTIALS: [&str; 6] = ["KEY", "KEYS", "APIKEY", "TOKEN", "SECRET", "CREDENTIALS"];
/// How providers' keys begin, whatever the variable is called.
const KEY_STARTS: [&str; 8] = ["sk-", "gsk_", "xai-", "pplx-", "nvapi-", "csk-", "hf_", "r8_"];

/// `env` with a stand-in for each provider's key.
pub(crate) fn without_provider_keys(env: &Env, suite: &Suite) -> Env {
    let models = models_of(suite);
    let named: Vec<_> =
        models.iter().filter_map(|(_, model)| model.api_key_env.as_deref()).collect();
    let is_key =
        |(name, value): &(&str, &str)| named.contains(name) || is_provider_key(name, value);
    let keys: Vec<_> = env.iter().filter(is_key).collect();
    // A short value may be a word that other variables contain by chance.
    let is_copy = |value: &str| value.len() >= 12 && keys.iter().any(|(_, key)| *key == value);
    let copies = env.iter().filter(|(_, value)| is_copy(value));
    let withheld = keys.iter().copied().chain(copies).map(|(name, _)| name).chain(ALWAYS_SET);
    env.iter().chain(withheld.map(|name| (name, STAND_IN))).collect()
}

fn is_provider_key(name: &str, value: &str) -> bool {
    let words = format!("_{}_", name.to_ascii_uppercase());
    let has = |word: &str| words.contains(&format!("_{word}_"));
    let is_named = OWNERS.split_whitespace().any(has) && CREDENTIALS.into_iter().any(has);
    let looks_so = value.len() >= 16 && KEY_STARTS.iter().any(|start| value.starts_with(start));
    !value.is_empty() && (is_named || looks_so)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_known_by_name_shape_or_value_and_other_credentials_stay() {
        let withheld = [
            ("OPENAI_API_KEY_2", "a"),
            ("AWS_BEARER_TOKEN_BEDROCK", "b"),
            ("GOOGLE_API_KEY", "0123456789abcdef"),
            ("COPY", "0123456789abcdef"),
            ("UPSTREAM", "sk-or-v1-0123456789"),
        ];
        let kept = [
            ("STRIPE_KEY", "sk_test_0123456789"),
            ("MAIL_TOKEN", "c"),
            ("OPENAI_MAX_TOKENS", "100"),
            ("GRADE", "a"),
        ];
        let env =
            without_provider_keys(&withheld.into_iter().chain(kept).collect(), &Suite::default());
        withheld.iter().for_each(|(name, _)| assert_eq!(env.get(name), Some(STAND_IN), "{name}"));
        kept.iter().for_each(|(name, value)| assert_eq!(env.get(name), Some(*value)));
    }
}
