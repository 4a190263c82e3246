//! agent-convo's `run --evolve-tester-agent`.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;

use runlines_agent::process::{Group, command};
use runlines_core::Template;
use runlines_core::suite::{CommandLine, Suite, TesterEvolution};
use runlines_engine::run::{StoredRun, Totals};
use runlines_lab::improve::{Effort, Role};
use runlines_report::words::near;
use runlines_suite::user_file;
use serde_json::json;

use crate::improving::wording::summary;
use crate::improving::{EditOptions, Job, stamp};
use crate::{Failure, Frontend};

static PROMPT: Template = Template::new(include_str!("../../templates/evolve-tester.md.jinja"));
static RESULT: Template = Template::new(include_str!("../../templates/harnessctl-result.md.jinja"));

/// harnessctl's own. Any other has a file in `~/.harnessctl/agents`.
const BUILT_IN_AGENTS: [&str; 3] = ["claude", "codex", "opencode"];

pub(crate) fn check_evolution(suite: &Suite) -> Result<&TesterEvolution, Failure> {
    let settings = suite.tester_evolution.as_ref().ok_or_else(|| {
        Failure::new(
            "--evolve-tester-agent needs a `tester-evolution` section\n\
             Add `tester-evolution: {agent: runlines}` to the suite.",
        )
    })?;
    Role::Tester.agent(suite)?;
    Ok(settings)
}

/// Evolves the tester of the finished `run`.
pub async fn evolve_tester(run: &StoredRun, yes: bool, ui: &dyn Frontend) -> Result<(), Failure> {
    let settings = check_evolution(&run.suite)?;
    if run.stop.is_some() {
        ui.warn("the run stopped early, so the tester is not evolved");
        return Ok(());
    }
    let output_dir = settings.output_dir.join(stamp());
    let skills = Role::Tester.agent(&run.suite)?.skills.iter().map(|skill| &skill.file);
    let prompt = PROMPT.render(json!({
        "file": run.suite.file,
        "run": run.dir,
        "skills": Vec::from_iter(skills),
        "extra": settings.extra_instructions,
    }));
    fs_err::create_dir_all(&output_dir)?;
    user_file::write(&output_dir.join("prompt.md"), format!("{}\n", prompt.trim_end()))?;
    let suite = with_budget_left(run, settings)?;
    let is_handed_over = is_of_harnessctl(&settings.agent)
        && hand_over(&suite, settings, prompt.trim_end(), &output_dir, ui).await?;
    if !is_handed_over {
        let (effort, editing) = (Effort::default(), &EditOptions { yes, ..EditOptions::default() });
        let output_dir = output_dir.clone();
        let job =
            Job { role: Role::Tester, effort, editing, run: Some(run), findings: &[], output_dir };
        let result = job.improve(suite, ui).await?;
        let applying = "Run `runlines improve --agent tester --run latest --apply`";
        ui.note(summary(&result, applying).join("\n"));
    }
    ui.note(format_args!("tester evolution: {}", near(&output_dir).display()));
    Ok(())
}

fn is_of_harnessctl(agent: &str) -> bool {
    let file =
        std::env::home_dir().map(|home| home.join(format!(".harnessctl/agents/{agent}.yaml")));
    BUILT_IN_AGENTS.contains(&agent) || file.is_some_and(|file| file.is_file())
}

/// The run's limits cover its evolution too.
fn with_budget_left(run: &StoredRun, settings: &TesterEvolution) -> Result<Suite, Failure> {
    let (mut suite, spent) = (Suite::clone(&run.suite), Totals::of(run)?.spend.total());
    let limits = &mut suite.run;
    limits.max_calls = limits.max_calls.map(|most| most.saturating_sub(spent.calls));
    let left = limits.max_cost_usd.map(|most| (most - spent.estimated_cost_usd()).max(0.0));
    limits.max_cost_usd = left.into_iter().chain(settings.budget_usd).reduce(f64::min);
    Ok(suite)
}

/// `false` if harnessctl is not installed.
async fn hand_over(
    suite: &Suite,
    TesterEvolution { agent, name, stream, .. }: &TesterEvolution,
    prompt: &str,
    output_dir: &Path,
    ui: &dyn Frontend,
) -> Result<bool, Failure> {
    let budget_usd = suite.run.max_cost_usd;
    if budget_usd == Some(0.0) {
        return Err(Failure::new(
            "the budget is spent, so the tester is not evolved; raise --max-cost",
        ));
    }
    let name = name.as_deref().unwrap_or("agent-convo-tester-evolution");
    let mut words =
        Vec::from(["harnessctl", "run", "--agent", agent, "--name", name].map(String::from));
    words.extend(stream.then(|| "--stream".into()));
    words.extend(budget_usd.iter().flat_map(|most| ["--budget".into(), format!("{most:?}")]));
    words.push(prompt.into());
    let env = runlines_suite::environment(&suite.dir)?;
    let mut program = command(&CommandLine::Program(words), &suite.dir, &env);
    program.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let group = Group::new()?;
    let child = match group.spawn(&mut program) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ui.note("harnessctl is not installed, so runlines looks for an edit itself.");
            return Ok(false);
        }
        child => child?,
    };
    ui.note(format_args!("Asking {agent}, through harnessctl. It may edit your files."));

    let output = tokio::select! {
        () = ui.stop_requested() => return Err(Failure::new("harnessctl was interrupted")),
        output = child.wait_with_output() => output?,
    };
    let secrets = env.secrets([]);
    let [stdout, stderr] = [&output.stdout, &output.stderr]
        .map(|bytes| secrets.hide(&String::from_utf8_lossy(bytes)).into_owned());
    let (code, file) =
        (output.status.code().unwrap_or(-1), output_dir.join("harnessctl-result.md"));
    let text = RESULT.render(json!({"code": code, "stdout": stdout, "stderr": stderr}));
    user_file::write(&file, text + "\n")?;
    match code {
        0 => Ok(true),
        _ => Err(Failure::new(format!("harnessctl exited {code}; see {}", near(&file).display()))),
    }
}
