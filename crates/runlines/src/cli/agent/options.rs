//! The flags that `ask` and `chat` share.

use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_app::Failure;
use runlines_app::agent::{AgentRequest, open_agent};
use runlines_core::suite::AgentSpec;
use runlines_harness::{DEFAULT_COMPACT_ABOVE, Harness, Listener, ModelChoice, Provider};

use crate::cli::shared::Terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct AgentOptions {
    /// As PROVIDER:NAME or a bare name [default: RUNLINES_MODEL, or else dummy]
    #[arg(short, long)]
    model: Option<String>,
    /// The model's address, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Other users can see a flag: prefer the provider's variable, or RUNLINES_API_KEY
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// PyHarness's providers; a prefix on --model makes this needless
    #[arg(short, long, ignore_case = true)]
    provider: Option<ProviderName>,
    /// The agent's instructions
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
    /// The built-in tools to offer: names, `builtin` for all, or `none`
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "builtin")]
    tools: Vec<String>,
    /// Load a Python file or module:object. May be repeated
    #[arg(long, value_name = "SOURCE")]
    plugin: Vec<String>,
    /// The risky tools that run without asking; `*` for all
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    approve: Vec<String>,
    /// The most model calls in one turn [default: 32]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU32>,
    /// The most tokens in one reply
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU32>,
    /// Sent only if given
    #[arg(long, value_name = "X")]
    temperature: Option<f64>,
    /// Summarise old messages in requests longer than this; 0 never does
    #[arg(long, value_name = "TOKENS", default_value_t = DEFAULT_COMPACT_ABOVE)]
    compact_above: usize,
    /// PyHarness's name for the agent, which no model saw
    #[arg(long, hide = true)]
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ProviderName {
    Dummy,
    Http,
}

#[derive(clap::Args)]
pub(super) struct TalkOptions {
    /// Send this image or audio file with the first message. May be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) attach: Vec<PathBuf>,
    /// Go on with a stored chat: its id, the start of its id, or `latest`
    #[arg(long, value_name = "CHAT", num_args = 0..=1, default_missing_value = "latest")]
    pub(super) resume: Option<String>,
    /// Show tool calls and their results in full
    #[arg(short, long)]
    pub(super) verbose: bool,
}

impl AgentOptions {
    /// `asks` is whether someone will answer requests for approval.
    pub(crate) async fn open(self, asks: bool, listener: Listener) -> Result<Harness, Failure> {
        let model = ModelChoice {
            model: self.model,
            provider: self.provider.map(|name| match name {
                ProviderName::Dummy => Provider::Dummy,
                ProviderName::Http => Provider::Http,
            }),
            base_url: self.base_url,
            api_key: self.api_key,
            temperature: self.temperature,
            max_tokens: self.max_tokens.map(Into::into),
        };
        let builtins = trimmed(self.tools).filter(|name| name != "none");
        let agent = AgentSpec {
            system_prompt: self.system_prompt.unwrap_or_default(),
            tools: builtins.collect(),
            approve: trimmed(self.approve).collect(),
            max_steps: self.max_steps.map(Into::into),
            ..AgentSpec::default()
        };
        let request = AgentRequest {
            model,
            agent,
            plugins: self.plugin,
            asks,
            compact_above: self.compact_above,
        };
        open_agent(request, listener, &Terminal::default()).await
    }
}

fn trimmed(names: Vec<String>) -> impl Iterator<Item = String> {
    names.into_iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty())
}
