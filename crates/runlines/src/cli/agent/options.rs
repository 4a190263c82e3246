//! The flags that `ask` and `chat` share.

use std::num::NonZeroU32;
use std::path::PathBuf;

use runlines_core::env::Env;
use runlines_core::suite::AgentSpec;
use runlines_harness::{
    AgentFolder, DEFAULT_COMPACT_ABOVE, DUMMY, Harness, Listener, ModelChoice, Provider, Settings,
};

use crate::cli::shared::{Failure, print_note, warn};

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

/// The working folder and its variables, `.env` included.
pub(crate) fn working_folder() -> Result<(AgentFolder, Env), Failure> {
    let dir = std::env::current_dir()?;
    let env = runlines_suite::environment(&dir)?;
    Ok((AgentFolder(dir), env))
}

impl AgentOptions {
    /// `asks` is whether someone will answer requests for approval.
    pub(crate) async fn open(self, asks: bool, listener: Listener) -> Result<Harness, Failure> {
        let (folder, env) = working_folder()?;
        let chose_dummy = self.model.as_deref() == Some(DUMMY) || self.provider.is_some();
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
        let settings = Settings { folder, model, agent, asks, compact_above: self.compact_above };
        let harness = Harness::open(settings, &env, listener).await?;
        for source in self.plugin {
            harness.plugins().load(runlines_plugins::Source::Python(source)).await?;
        }
        harness.warnings().iter().for_each(warn);
        harness.plugins().list().iter().flat_map(|plugin| &plugin.warnings).for_each(warn);
        if harness.model() == DUMMY && !chose_dummy {
            print_note(
                "The dummy model only repeats what it is told. Choose a real one with --model.",
            );
        }
        Ok(harness)
    }
}

fn trimmed(names: Vec<String>) -> impl Iterator<Item = String> {
    names.into_iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty())
}
