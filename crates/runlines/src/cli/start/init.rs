use std::path::{Path, PathBuf};

use runlines_core::Template;
use runlines_report::Exit;
use runlines_suite::user_file::UserFile;
use serde_json::json;

use super::agents_md;
use crate::cli::audits::Generate;
use crate::cli::shared::{Done, Failure, print_backup, print_data, print_note};

const STARTER_SUITE: &str = "examples/tester_vs_target.yaml";
const STARTER: [(&str, &str); 3] = [
    (STARTER_SUITE, include_str!("../../../templates/starter.yaml")),
    (".env.example", include_str!("../../../templates/env.example")),
    ("skills/tester/probe-vague-claims/SKILL.md", include_str!("../../../templates/skill.md")),
];
const QUERY_SUITE: &str = "agentci_spec.yaml";

#[derive(clap::Args)]
pub(crate) struct Args {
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

impl Args {
    pub(crate) async fn run(self) -> Done {
        let hook = self.hook.then(hook_file).transpose()?;
        let existing = runlines_suite::find_default(Path::new(""))
            .or_else(|| Some(PathBuf::from(STARTER_SUITE)).filter(|starter| starter.is_file()));
        let for_queries = self.runner.is_some()
            || self.example
            || self.draft.generate
            || (self.hook && existing.is_none());
        let existing = existing.filter(|_| self.workflow || self.hook || self.agents_md);
        let writes_suite = for_queries || existing.is_none();
        let suite = match existing {
            _ if for_queries => self.write_query_suite().await?,
            Some(existing) => existing,
            _ => self.write_starter()?,
        };
        let values = json!({"suite": suite.to_string_lossy()});
        let render = |template| Template::new(template).render(&values);
        if for_queries || self.workflow {
            let name = if suite == Path::new(QUERY_SUITE) { "agentci.yml" } else { "runlines.yml" };
            let workflow = render(include_str!("../../../templates/workflow.yml.jinja"));
            self.write(&Path::new(".github/workflows").join(name), &workflow)?;
        }
        if let Some(hook) = hook
            && self.write(&hook, &render(include_str!("../../../templates/pre-push.jinja")))?
        {
            #[cfg(unix)]
            fs_err::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
        if writes_suite || self.agents_md {
            agents_md::write(&suite, self.agents_md)?;
        }
        let mock = if for_queries && self.runner.is_none() { " --mock" } else { "" };
        print_note(format_args!("Next: runlines run {}{mock}", suite.display()));
        Ok(Exit::Passed)
    }

    fn write_starter(&self) -> Result<PathBuf, Failure> {
        for (file, text) in STARTER {
            self.write(Path::new(file), text)?;
        }
        Ok(STARTER_SUITE.into())
    }

    async fn write_query_suite(&self) -> Result<PathBuf, Failure> {
        let values = json!({"runner": self.runner, "example": self.example});
        // No draft is paid for that could not be written.
        let text = if self.draft.generate && (self.force || !Path::new(QUERY_SUITE).exists()) {
            self.draft.suite(self.runner.as_deref()).await?
        } else {
            Template::new(include_str!("../../../templates/queries.yaml.jinja")).render(values)
        };
        runlines_suite::load_text(&text, &std::path::absolute(QUERY_SUITE)?)?;
        self.write(Path::new(QUERY_SUITE), &text)?;
        Ok(QUERY_SUITE.into())
    }

    /// Gives whether the file was written.
    fn write(&self, file: &Path, text: &str) -> Result<bool, Failure> {
        let locked = UserFile::lock(file)?;
        if file.exists() && !self.force {
            print_note(format_args!(
                "Kept {}, which exists; --force writes over it",
                file.display()
            ));
            return Ok(false);
        }
        print_backup(locked.write_with_backup(format!("{}\n", text.trim_end()).as_bytes())?);
        print_data(file.display());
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
