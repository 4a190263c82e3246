use std::path::{Path, PathBuf};

use runlines_core::Template;
use runlines_core::suite::Suite;
use runlines_core::text::excerpt;
use runlines_engine::connect::{Connection, connect, greet, visibility};
use runlines_suite::user_file::UserFile;
use serde_json::json;

use super::policy::Policy;
use crate::audits::DraftOptions;
use crate::lookup::suite_at;
use crate::{Event, Failure, Frontend};

const STARTER_SUITE: &str = "examples/tester_vs_target.yaml";

const STARTER: [(&str, &str); 3] = [
    (STARTER_SUITE, include_str!("../../templates/starter.yaml")),
    (".env.example", include_str!("../../templates/env.example")),
    ("skills/tester/probe-vague-claims/SKILL.md", include_str!("../../templates/skill.md")),
];

const AGENT_SUITE: &str = "runlines.yaml";

const QUERY_SUITE: &str = "agentci_spec.yaml";

pub struct InitRequest {
    /// An address or `module:function`. Greet this agent, and write a suite for it
    pub agent: Option<String>,
    /// Draft rules and scenarios from this file, for the new suite or else the folder's own
    pub policy: Option<PathBuf>,
    /// The model that drafts them. By default, the suite's grader, or by the key that is set
    pub model: Option<String>,
    /// Write a suite of queries for this Python function, and a workflow
    pub runner: Option<String>,
    /// Write a suite of queries that shows each kind of check, and a workflow
    pub example: bool,
    /// Write a GitHub Actions workflow that runs the suite on pull requests
    pub workflow: bool,
    /// Write a git hook that runs the suite before each push
    pub hook: bool,
    /// Add a section on the suite to AGENTS.md, for coding agents
    pub agents_md: bool,
    /// Write over files that exist
    pub force: bool,
    /// Draft the suite from the project
    pub draft: Option<DraftOptions>,
}

/// Writes a starter suite, a CI workflow or a pre-push hook.
pub async fn init(request: InitRequest, ui: &dyn Frontend) -> Result<(), Failure> {
    let hook = request.hook.then(hook_file).transpose()?;
    let existing = runlines_suite::find_default(Path::new(""))
        .or_else(|| Some(PathBuf::from(STARTER_SUITE)).filter(|starter| starter.is_file()));
    let for_queries = request.runner.is_some()
        || request.example
        || request.draft.is_some()
        || (request.hook && existing.is_none() && request.agent.is_none());
    let adds_to_suite = request.policy.is_some() && request.agent.is_none();
    let existing =
        existing.filter(|_| request.workflow || request.hook || request.agents_md || adds_to_suite);
    if let Some(policy) = request.policy.as_deref().filter(|_| adds_to_suite) {
        request.add_rules(policy, existing.as_deref(), ui).await?;
    }
    let writes_suite = for_queries || existing.is_none() || request.agent.is_some();
    let suite = match (&request.agent, existing) {
        (Some(agent), _) => request.write_suite_for(agent, ui).await?,
        _ if for_queries => request.write_query_suite(ui).await?,
        (None, Some(existing)) => existing,
        _ => request.write_starter(ui)?,
    };
    let has_baseline = Path::new("baseline.json").is_file();
    let values = json!({"suite": suite.to_string_lossy(), "has_baseline": has_baseline});
    let render = |template| Template::new(template).render(&values);
    if for_queries || request.workflow {
        let name = if suite == Path::new(QUERY_SUITE) { "agentci.yml" } else { "runlines.yml" };
        let workflow = render(include_str!("../../templates/workflow.yml.jinja"));
        request.write(&Path::new(".github/workflows").join(name), &workflow, ui)?;
    }
    if let Some(hook) = hook
        && request.write(&hook, &render(include_str!("../../templates/pre-push.jinja")), ui)?
    {
        #[cfg(unix)]
        fs_err::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    if writes_suite || request.agents_md {
        super::agents_md::write(&suite, request.agents_md, ui)?;
    }
    let mock = if for_queries && request.runner.is_none() { " --mock" } else { "" };
    let command = if request.policy.is_some() { "explore" } else { "run" };
    ui.note(format_args!("Next: runlines {command} {}{mock}", suite.display()));
    Ok(())
}

impl InitRequest {
    async fn write_suite_for(&self, agent: &str, ui: &dyn Frontend) -> Result<PathBuf, Failure> {
        let file = std::path::absolute(AGENT_SUITE)?;
        if file.exists() && !self.force {
            return Err(Failure::new(format!("{AGENT_SUITE} exists\n--force writes over it.")));
        }
        let env = runlines_suite::environment(&std::env::current_dir()?)?;
        let read = |file| Policy::read(file, self.model.as_deref(), &Suite::default());
        let policy = self.policy.as_deref().map(read).transpose()?;
        let connected = connect(agent, &file, &env).await;
        let Connection { mut text, suite, greeting } =
            connected.map_err(|why| Failure::new(format!("the agent: {why}")))?;
        ui.note(format_args!("The agent answered: {}", excerpt(&greeting.words, 200)));
        for visible in visibility(&suite, Some(&greeting)) {
            ui.note(format_args!("  {}: {}", visible.part, visible.how));
        }
        if let Some(policy) = policy {
            text += &policy.draft(&suite, greeting.tools, ui).await?.text();
        }
        self.write(Path::new(AGENT_SUITE), &text, ui)?;
        Ok(AGENT_SUITE.into())
    }

    async fn add_rules(
        &self,
        policy: &Path,
        file: Option<&Path>,
        ui: &dyn Frontend,
    ) -> Result<(), Failure> {
        let file = file.ok_or_else(|| {
            Failure::new("there is no suite here to add rules to\nName the agent too: runlines init URL --policy FILE")
        })?;
        let suite = suite_at(Some(file), ui)?;
        let policy = Policy::read(policy, self.model.as_deref(), &suite)?;
        let greeted = greet(&suite, &runlines_suite::environment(&suite.dir)?).await;
        let greeting = greeted.map_err(|why| Failure::new(format!("the agent: {why}")))?;
        ui.note_backup(policy.draft(&suite, greeting.tools, ui).await?.add_to(file)?);
        ui.on_event(Event::FileWritten(file));
        Ok(())
    }

    fn write_starter(&self, ui: &dyn Frontend) -> Result<PathBuf, Failure> {
        for (file, text) in STARTER {
            self.write(Path::new(file), text, ui)?;
        }
        Ok(STARTER_SUITE.into())
    }

    async fn write_query_suite(&self, ui: &dyn Frontend) -> Result<PathBuf, Failure> {
        let values = json!({"runner": self.runner, "example": self.example});
        // No draft is paid for that could not be written.
        let can_write = self.force || !Path::new(QUERY_SUITE).exists();
        let text = if let Some(draft) = self.draft.as_ref().filter(|_| can_write) {
            draft.suite(self.runner.as_deref(), ui).await?
        } else {
            Template::new(include_str!("../../templates/queries.yaml.jinja")).render(values)
        };
        runlines_suite::load_text(&text, &std::path::absolute(QUERY_SUITE)?)?;
        self.write(Path::new(QUERY_SUITE), &text, ui)?;
        Ok(QUERY_SUITE.into())
    }

    /// Gives whether the file was written.
    fn write(&self, file: &Path, text: &str, ui: &dyn Frontend) -> Result<bool, Failure> {
        let locked = UserFile::lock(file)?;
        if file.exists() && !self.force {
            ui.note(format_args!("Kept {}, which exists; --force writes over it", file.display()));
            return Ok(false);
        }
        ui.note_backup(locked.write_with_backup(format!("{}\n", text.trim_end()).as_bytes())?);
        ui.on_event(Event::FileWritten(file));
        Ok(true)
    }
}

/// Git knows where hooks go, in a worktree or under `core.hooksPath` too.
fn hook_file() -> Result<PathBuf, Failure> {
    let asked = std::process::Command::new("git")
        .args(["rev-parse", "--git-path", "hooks/pre-push"])
        .output();
    match asked.ok().filter(|answer| answer.status.success()) {
        Some(answer) => Ok(String::from_utf8_lossy(&answer.stdout).trim().into()),
        None if Path::new(".git").is_dir() => Ok(".git/hooks/pre-push".into()),
        None => Err(Failure::new("--hook needs a git repository, and this folder is not in one")),
    }
}
