use std::path::Path;

use runlines_engine::run::StoredRun;
use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

use crate::capture::any_file_contains;
use crate::support::Project;

pub(super) const PROVIDERS: [&str; 6] =
    ["openai", "azure", "anthropic", "gemini", "bedrock", "ollama"];
pub(super) const AWS: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "AKIDTESTTESTTEST"),
    ("AWS_SECRET_ACCESS_KEY", "made-up/aws+secret-0123"),
    ("AWS_SESSION_TOKEN", "made-up-session-4567"),
    ("AWS_DEFAULT_REGION", "eu-west-1"),
];
const KEY: &str = "made-up-key-0123456789";
const KEY_VARIABLES: [&str; 5] = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "AZURE_API_KEY",
];
const RUN: &str = "run -w 1 --fail-on-warn --per-turn-timeout-seconds 600";

/// A fixture, in a project in which every provider's address is that of one scripted server.
pub(super) struct Agent {
    pub(super) project: Project,
    pub(super) server: Server,
    target: String,
}

pub(crate) fn python(environment: &str) -> String {
    installed(environment) + "/bin/python"
}

fn installed(name: &str) -> String {
    format!("{}/{name}", std::env::var("RUNLINES_TEST_PEERS").expect("RUNLINES_TEST_PEERS"))
}

pub(crate) fn without_telemetry(project: Project) -> Project {
    let switches = [
        "AWS_EC2_METADATA_DISABLED",
        "OPENAI_AGENTS_DISABLE_TRACING",
        "LITELLM_LOCAL_MODEL_COST_MAP",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    ];
    switches.into_iter().fold(project, |project, name| project.with_env(name, "true"))
}

/// Looks up the order that the user names, then repeats the result. Tokens tell orders apart.
fn model(seen: &Seen) -> Answer {
    let asked = seen.messages().into_iter().find(|(role, _)| role == "user");
    let Some(order) = asked.and_then(|(_, text)| text.rsplit(' ').next()?.parse::<u64>().ok())
    else {
        return Answer::error(404, "no model is here");
    };
    match seen.tool_results().pop() {
        None => Answer::tool_call("order_status", json!({"order": order})).usage(order, 1),
        Some(result) => Answer::text(format!("I found: {result}")).usage(100 * order, 2),
    }
}

impl Agent {
    pub(super) fn python(module: &str) -> Self {
        let environment = if module == "with_litellm" { "sdks-litellm" } else { "sdks-python" };
        let agent = Self::new(&format!("{module}.py"), format!("runner: {module}:answer"));
        Self { project: agent.project.with_env("RUNLINES_PYTHON", python(environment)), ..agent }
    }

    pub(super) fn node(file: &str) -> Self {
        let agent = Self::new(file, format!("target: {{command: [node, {file}]}}"));
        let modules = installed("sdks-node") + "/node_modules";
        Self { project: agent.project.with_env("NODE_PATH", modules), ..agent }
    }

    fn new(file: &str, target: String) -> Self {
        let server = Server::start(model);
        let (v1, root) = (server.url(), server.url().replace("/v1", ""));
        let mut project = without_telemetry(Project::new())
            .with_env("OPENAI_BASE_URL", &v1)
            .with_env("OLLAMA_BASE_URL", &v1)
            .with_env("OPENAI_API_VERSION", "2025-04-01-preview");
        #[rustfmt::skip]
        let at_root = [
            "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE", "OLLAMA_HOST",
            "OLLAMA_API_BASE", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
            // Whatever else an SDK sends ends here too.
            "HTTPS_PROXY",
        ];
        project = at_root.into_iter().fold(project, |project, name| project.with_env(name, &root));
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sdk_capture");
        for name in [file, "shop.py", "check_signatures.py"] {
            project.write(name, fs_err::read(fixtures.join(name)).unwrap());
        }
        // In `.env`, so that a replay can be without them.
        let keys = KEY_VARIABLES.map(|name| (name, KEY)).into_iter().chain(AWS);
        let azure = ["AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"].map(|name| (name, root.as_str()));
        let others = azure.into_iter().chain([("AWS_REGION", AWS[3].1)]);
        project.write(
            ".env",
            String::from_iter(keys.chain(others).map(|(k, v)| format!("{k}={v}\n"))),
        );
        Self { project, server, target }
    }

    /// One case for each way. Gives the run's folder.
    pub(super) fn record(&self, ways: &[&str]) -> std::path::PathBuf {
        let query = |(way, order): (&&str, u64)| {
            let checks = format!("correctness: {{expected_in_answer: [order {order} is on]}}");
            format!(
                "  - {{query: '{way}: order {order}', {checks}, path: {{forbidden_tools: [refund]}}}}\n"
            )
        };
        let queries: String = ways.iter().zip(1..).map(query).collect();
        self.project.write("runlines.yaml", format!("{}\nqueries:\n{queries}", self.target));
        self.project.run(RUN).exits(0).run_dir()
    }

    pub(super) fn is_captured_and_replayed(&self, ways: &[&str]) {
        let live = self.record(ways);
        let cost = each_trace_has_its_calls(&live, ways);
        let requests = self.server.requests();
        let paths = Vec::from_iter(requests.iter().map(|seen| &seen.path));
        let chats = requests.iter().filter(|seen| seen.path != "/api/show");
        assert_eq!(chats.count(), 2 * ways.len(), "{paths:#?}");
        for secret in [KEY, AWS[1].1, AWS[2].1] {
            assert!(!any_file_contains(&self.project.path("runs"), secret));
        }

        self.project.write(".env", "");
        let replay = self.project.run(&format!("{RUN} --replay latest")).exits(0);
        let replay = replay.tells("ignored differences from the recording in UUIDs").run_dir();
        assert_eq!(each_trace_has_its_calls(&replay, ways), cost);
        let run = StoredRun::open(&replay).unwrap();
        assert!(run.trials().all(|trial| run.record(trial.id).unwrap().spend.total().calls == 0));
        assert_eq!(self.server.requests().len(), requests.len());
    }
}

/// Gives each one's cost.
#[track_caller]
fn each_trace_has_its_calls(dir: &Path, ways: &[&str]) -> Vec<Option<f64>> {
    let run = StoredRun::open(dir).unwrap();
    assert_eq!(run.trials().count(), ways.len());
    let trials = run.trials().zip(ways).zip(1..).map(|((trial, way), order)| {
        let trace = run.record(trial.id).unwrap().trace().into_owned();
        let counts = (trace.total_llm_calls, trace.total_tokens);
        assert_eq!(counts, (Some(2), Some(101 * order + 3)), "{way}");
        assert_eq!(trace.tool_names(), ["order_status"], "{way}");
        let call = trace.tool_calls().next().unwrap();
        assert_eq!(call.arguments, json!({"order": order}), "{way}");
        assert_eq!(call.result, format!("order {order} is on its way"), "{way}");
        assert!(trace.coverage.is_complete(), "{way}: {:?}", trace.coverage);
        // A local model has no list price.
        assert_eq!(trace.total_cost_usd.is_some_and(|usd| usd > 0.0), *way != "ollama", "{way}");
        trace.total_cost_usd
    });
    trials.collect()
}
