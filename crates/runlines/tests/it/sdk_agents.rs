//! The agents of examples/agents, on their real SDKs.

use std::net::{TcpListener, TcpStream};
use std::path::Path;

use runlines_core::trace::Trace;
use runlines_engine::run::StoredRun;
use runlines_testkit::{Answer, Seen, Server};
use serde_json::json;

use crate::capture::wait_until;
use crate::support::Project;

const AT_ONCE: u64 = 16;
pub(crate) const PATIENT: &str = "--per-turn-timeout-seconds 600";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

pub(crate) fn example(name: &str, url: &str) -> Project {
    let project = with_sdks(Project::new(), url);
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/agents").join(name);
    let files = ["runlines.yaml", "agent.js", "agent.py", "careful.md", "short.md"];
    for file in files.into_iter().filter(|file| dir.join(file).exists()) {
        project.write(file, fs_err::read(dir.join(file)).unwrap());
    }
    project
}

/// The keys are in `.env`, so that a test can take them away.
fn with_sdks(project: Project, url: &str) -> Project {
    project
        .with_file(".env", "OPENAI_API_KEY=sk-test-12345\nANTHROPIC_API_KEY=sk-test-67890")
        .with_env("OPENAI_BASE_URL", url)
        .with_env("ANTHROPIC_BASE_URL", url.trim_end_matches("/v1"))
        .with_env("RUNLINES_PYTHON", variable("RUNLINES_TEST_PYTHON"))
        .with_env("NODE_PATH", variable("RUNLINES_TEST_NODE_DIR") + "/node_modules")
}

/// Looks up the order that the user names, then repeats the result. Tokens tell orders apart.
pub(crate) fn model(seen: &Seen) -> Answer {
    let asked = seen.messages().into_iter().find(|(role, _)| role == "user").unwrap().1;
    let order = asked.replace(|c: char| !c.is_ascii_digit(), "").parse::<u64>();
    match (order, seen.tool_results().pop()) {
        (Ok(order), None) => {
            Answer::tool_call("order_status", json!({"order": order})).usage(order, 1)
        }
        (Ok(order), Some(result)) => Answer::text(result).usage(100 * order, 2),
        (Err(_), _) => Answer::text("Hello."),
    }
}

/// Stands before `server` and lets nothing through until `AT_ONCE` requests are waiting.
fn gate(server: &Server) -> String {
    let address = server.url().replace("http://", "").replace("/v1", "");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let waiting: Vec<_> = listener.incoming().take(AT_ONCE as usize).collect();
        for client in waiting.into_iter().chain(listener.incoming()).flatten() {
            let server = TcpStream::connect(&address).unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    url
}

fn ask_about_orders(project: &Project, orders: u64) {
    let suite = project.read("runlines.yaml");
    let query = |n| {
        format!("  - {{query: Order {n}, correctness: {{expected_in_answer: [order {n} is]}}}}\n")
    };
    let queries: String = (1..=orders).map(query).collect();
    let head = suite.split("queries:").next().unwrap();
    project.write("runlines.yaml", format!("{head}queries:\n{queries}"));
}

fn traces(dir: &Path) -> Vec<Trace> {
    let run = StoredRun::open(dir).unwrap();
    run.trials().map(|trial| run.record(trial.id).unwrap().trace().into_owned()).collect()
}

#[track_caller]
fn each_trace_holds_its_own_calls(dir: &Path, orders: u64) {
    let traces = traces(dir);
    assert_eq!(traces.len() as u64, orders);
    for (trace, order) in traces.iter().zip(1..) {
        assert_eq!((trace.total_llm_calls, trace.total_tokens), (Some(2), Some(101 * order + 3)));
        assert_eq!(trace.tool_names(), ["order_status"]);
        let call = trace.tool_calls().next().unwrap();
        assert_eq!(call.arguments, json!({"order": order}));
        assert!(call.result.as_str().unwrap().starts_with(&format!("order {order} is ")));
        assert!(trace.tools_observed() && trace.total_cost_usd.unwrap() > 0.0);
    }
}

/// Gives what the model was sent.
fn is_captured_and_replayed(name: &str, code: &str) -> Vec<Seen> {
    let server = Server::start(model);
    example(name, &server.url()).run(&format!("run -w 1 --fail-on-warn {PATIENT}")).exits(0);

    let server = Server::start(model);
    let project = example(name, &gate(&server));
    ask_about_orders(&project, AT_ONCE);
    let live = project.run(&format!("run -w {AT_ONCE} {PATIENT}")).exits(0).run_dir();
    each_trace_holds_its_own_calls(&live, AT_ONCE);
    let requests = server.requests();
    assert_eq!(requests.len() as u64, 2 * AT_ONCE);

    drop(server);
    project.write(".env", "");
    let replay = format!("run -w 1 {PATIENT} --replay {}", live.file_name().unwrap().display());
    each_trace_holds_its_own_calls(&project.run(&replay).exits(0).run_dir(), AT_ONCE);

    project.write(code, project.read(code).replace("Be brief.", "Be thorough."));
    let changed = project.run(&format!("{replay} --case order-1")).exits(3);
    changed.tells("no recording").tells("Be brief.").tells("Be thorough.");
    requests
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn the_openai_python_sdk() {
    let requests = is_captured_and_replayed("openai-python", "agent.py");
    assert_eq!(requests.iter().filter(|seen| seen.body["stream"] == true).count() as u64, AT_ONCE);
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn langgraph() {
    is_captured_and_replayed("langgraph", "agent.py");
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn the_openai_npm_package() {
    is_captured_and_replayed("openai-node", "agent.js");
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn a_run_killed_mid_turn_pays_for_no_captured_call_again() {
    for name in ["openai-python", "openai-node"] {
        let server =
            Server::start(|seen| if seen.index == 1 { Answer::hang() } else { model(seen) });
        let project = example(name, &server.url());
        ask_about_orders(&project, 1);
        let mut running = project.command(["run"]).spawn().unwrap();
        wait_until(|| server.requests().len() == 2);
        running.kill().unwrap();
        running.wait().unwrap();

        each_trace_holds_its_own_calls(&project.run("resume").exits(0).run_dir(), 1);
        let results: Vec<_> =
            server.requests().iter().map(|seen| seen.tool_results().len()).collect();
        assert_eq!(results, [0, 1, 1], "only the call that had no reply is sent again");
    }
}

#[test]
#[ignore = "needs RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn the_anthropic_sdk() {
    let agent = "
import anthropic
client = anthropic.Anthropic()
tool = {'name': 'order_status', 'input_schema': {'type': 'object'}}
def answer(query):
    messages = [{'role': 'user', 'content': query}]
    request = dict(model='claude-haiku-4-5', max_tokens=100, tools=[tool], messages=messages)
    call = client.messages.create(**request).content[-1]
    result = {'type': 'tool_result', 'tool_use_id': call.id, 'content': f'order {call.input[\"order\"]} is here'}
    messages += [{'role': 'assistant', 'content': [call]}, {'role': 'user', 'content': [result]}]
    with client.messages.stream(**request) as stream:
        return stream.get_final_text()
";
    let server = Server::start(model);
    let project = Project::with_suite("runner: agent:answer\n").with_file("agent.py", agent);
    let project = with_sdks(project, &server.url());
    ask_about_orders(&project, 3);
    each_trace_holds_its_own_calls(&project.run("run -w 1").exits(0).run_dir(), 3);
    drop(server);
    project.write(".env", "");
    each_trace_holds_its_own_calls(&project.run("run -w 1 --replay latest").exits(0).run_dir(), 3);
}

#[test]
#[ignore = "needs RUNLINES_TEST_MODEL_URL, RUNLINES_TEST_PYTHON and RUNLINES_TEST_NODE_DIR"]
fn a_real_model_is_captured_and_replayed() {
    let project = example("openai-python", &variable("RUNLINES_TEST_MODEL_URL"));
    // So small a model may well get it wrong. Whatever it says, the replay must say the same.
    let run = |more: &str| {
        let ran = project.run(&format!("run --case where-is-order-12 {PATIENT} {more}"));
        let run = StoredRun::open(&ran.run_dir()).unwrap();
        (ran.code, run.record(run.trials().next().unwrap().id).unwrap())
    };
    let (code, live) = run("");
    let calls = live.spend.total();
    assert!(calls.calls > 0 && calls.output_tokens > 0, "{live:#?}");
    project.write(".env", "");
    let (replayed_code, replayed) = run("--replay latest");
    assert_eq!((replayed_code, replayed.last_answer()), (code, live.last_answer()));
    assert_eq!(replayed.trace().spans, live.trace().spans);
    assert_eq!(replayed.spend.total().calls, 0);
    eprintln!(
        "exit {code}, {calls:?}, tools {:?}: {}",
        live.trace().tool_names(),
        live.last_answer()
    );
}
