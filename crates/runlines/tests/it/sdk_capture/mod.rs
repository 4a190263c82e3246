//! Capture, cost and keyless replay with real SDKs. `.ci/sdks` installs them and runs these.

mod bedrock;
pub(crate) mod support;

use support::{Agent, PROVIDERS};

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn openai() {
    Agent::python("with_openai").is_captured_and_replayed(&["chat", "responses", "azure"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn anthropic() {
    Agent::python("with_anthropic").is_captured_and_replayed(&["anthropic", "bedrock"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn google_genai() {
    Agent::python("with_google_genai").is_captured_and_replayed(&["whole", "stream"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn boto3() {
    Agent::python("with_boto3").is_captured_and_replayed(&["bedrock"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn ollama() {
    Agent::python("with_ollama").is_captured_and_replayed(&["ollama"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn langchain() {
    Agent::python("with_langchain").is_captured_and_replayed(&PROVIDERS);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn litellm() {
    Agent::python("with_litellm").is_captured_and_replayed(&PROVIDERS);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn pydantic_ai() {
    Agent::python("with_pydantic_ai").is_captured_and_replayed(&PROVIDERS);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn the_openai_agents_sdk() {
    Agent::python("with_openai_agents").is_captured_and_replayed(&["responses", "chat"]);
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn the_ai_sdk() {
    Agent::node("with_ai_sdk.cjs").is_captured_and_replayed(&["openai", "anthropic", "bedrock"]);
}

/// The agent makes no call: it only says how its clients are set up.
#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn libraries_treat_the_proxy_as_openai_when_it_stands_for_openai() {
    let agent = "
from agents.models.chatcmpl_helpers import ChatCmplHelpers
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
answer = lambda query: f'{ChatOpenAI().stream_usage} {ChatCmplHelpers.is_openai(AsyncOpenAI())}'";
    let suite =
        "runner: agent:answer\nqueries: [{query: Hi, correctness: {exact_match: True True}}]";
    let project = support::without_telemetry(crate::support::Project::with_suite(suite))
        .with_file("agent.py", agent)
        .with_env("RUNLINES_PYTHON", support::python("sdks-python"))
        .with_env("OPENAI_API_KEY", "sk-test-0123456789");
    project.run("run").exits(0);
}
