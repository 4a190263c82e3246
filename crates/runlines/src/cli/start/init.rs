use std::path::PathBuf;

use runlines_app::audits::DraftOptions;
use runlines_app::start::{InitRequest, init};
use runlines_core::verdict::Exit;

use crate::cli::shared::{Done, Terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Greet the agent at this address, or this Python function, and write a suite for it
    #[arg(value_name = "URL|MODULE:FUNCTION", conflicts_with_all = ["runner", "example", "generate"])]
    agent: Option<String>,
    /// Draft rules and scenarios from this text file, for the new suite or else the folder's own
    #[arg(long, value_name = "FILE", group = "drafts", conflicts_with_all = ["runner", "example"])]
    policy: Option<PathBuf>,
    /// Write a suite of queries for this Python function, and a workflow
    #[arg(long, value_name = "MODULE:FUNCTION")]
    runner: Option<String>,
    /// Write a suite of queries that shows each kind of check, and a workflow
    #[arg(long)]
    example: bool,
    /// Write a GitHub Actions workflow that runs the suite on pull requests
    #[arg(long)]
    workflow: bool,
    /// Write a git hook that runs the suite before each push
    #[arg(long)]
    hook: bool,
    /// Add a section on the suite to AGENTS.md, for coding agents
    #[arg(long)]
    agents_md: bool,
    /// Write over files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    draft: Generate,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// A model reads the project and drafts queries, personas and scenarios
    Live,
    /// No model: queries from --golden-file, or else to fill in
    Mock,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Drafting a suite")]
struct Generate {
    /// Draft a suite from this project's code, prompts and documents
    #[arg(long, group = "drafts", conflicts_with = "example")]
    generate: bool,
    /// [default: mock with --golden-file, else live]
    #[arg(long, value_enum, ignore_case = true, requires = "generate")]
    mode: Option<Mode>,
    /// Markdown and text files [default: knowledge_base, kb, docs, data or knowledge]
    #[arg(long, value_name = "PATH", requires = "generate")]
    kb_path: Option<PathBuf>,
    /// JSON or CSV with `question` and `answer`; each row becomes a query
    #[arg(long, value_name = "FILE", requires = "generate")]
    golden_file: Option<PathBuf>,
    /// What the agent is for, in your words
    #[arg(long, value_name = "TEXT", requires = "generate")]
    agent_description: Option<String>,
    /// The model that drafts, and then plays users and judges [default: by the key that is set]
    #[arg(short, long, requires = "drafts")]
    model: Option<String>,
}

impl Args {
    pub(crate) async fn run(self) -> Done {
        let Generate { generate, mode, kb_path, golden_file, agent_description, model } =
            self.draft;
        let uses_model = mode.map(|mode| mode == Mode::Live);
        let draft = generate.then_some(DraftOptions {
            uses_model,
            kb_path,
            golden_file,
            agent_description,
            model: model.clone(),
        });
        let Self { agent, policy, runner, example, workflow, hook, agents_md, force, .. } = self;
        let request = InitRequest {
            agent,
            policy,
            model,
            runner,
            example,
            workflow,
            hook,
            agents_md,
            force,
            draft,
        };
        init(request, &Terminal::default()).await?;
        Ok(Exit::Passed)
    }
}
