use std::time::Duration;

use runlines_agent::{AgentEvent, Hook};
use runlines_core::{Media, Message, Part, Role, ToolCall, ToolResult};
use runlines_plugins::Notice;
use serde_json::json;

use crate::support::{TestAgent, assert_mentions};

/// Written as for PyHarness.
const CLERK: &str = r#"
from pathlib import Path
import pluggy
from pyharness import EventType, Message, Role
from pyharness.plugins.tool_python_exec import ToolResult, ToolResultStatus
from pyharness.schema import ToolArg, ToolSpec

hookimpl = pluggy.HookimplMarker("pyharness")

class Clerk:
    name = "clerk"

    @hookimpl
    def harness_initialized(self, harness):
        self.seen = []

    @hookimpl
    def harness_shutdown(self):
        Path(__file__).with_name("stopped").touch()

    @hookimpl
    def get_tool_specs(self, context):
        unit = ToolArg(name="unit", type="string", required=True, enum=("kg", "lb"))
        return [ToolSpec(name="weigh", parameters=(unit,), timeout_seconds=2), ToolSpec(name="seen")]

    @hookimpl
    async def execute_tool(self, context, tool, arguments):
        if tool.name == "seen":
            return ToolResult(tool_name="seen", output={"results": self.seen})
        if arguments["unit"] == "lb":
            return ToolResult(tool_name="weigh", status=ToolResultStatus.ERROR, error="metric only")
        return ToolResult(tool_name="weigh", output={"weight": 3})

    @hookimpl(specname="observe")
    def log(self, context, event):
        is_call = event.type == EventType.TOOL_CALLED
        self.seen.append(f"{event.type} {event.payload['arguments']}" if is_call else event.type)

    @hookimpl(tryfirst=True)
    async def build_request(self, messages):
        hide = lambda m: m.model_copy(update={"content": m.content.replace("4111", "****")})
        return [Message(role=Role.SYSTEM, content="Be brief."), *map(hide, messages)]

    @hookimpl
    async def pre_tool_execution(self, tool_call):
        if tool_call.arguments.get("unit") == "st":
            return ToolResult(tool_name=tool_call.tool_name, status="error", error="no stones")

    @hookimpl
    async def llm_complete(self, context, request): ...
"#;

fn call(name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: "1".into(), name: name.into(), arguments: arguments.into() }
}

fn conversation(card: &str) -> Vec<Message> {
    let image = Part::Image(Media { media_type: "image/png".into(), base64: "AAAA".into() });
    let calling = Message::new(Role::Assistant, vec![Part::ToolCall(call("weigh", "{broken"))]);
    let content = format!("{card} declined");
    vec![
        Message::new(Role::User, vec![image, Part::Text(format!("card {card}"))]),
        Message { echo: Some(json!("signature")), ..calling },
        Message::tool(ToolResult {
            call_id: "1".into(),
            name: "weigh".into(),
            content,
            is_error: true,
        }),
    ]
}

async fn check_clerk(test_agent: TestAgent) {
    let info = test_agent.python("desk.py", CLERK).await;
    assert_eq!(info.name, "clerk");
    assert_eq!(info.warnings, ["runlines does not call the hook llm_complete"]);
    let weigh = test_agent.tool("weigh").await.unwrap();
    let unit = json!({"type": "string", "enum": ["kg", "lb"]});
    let schema = json!({"type": "object", "properties": {"unit": unit}, "required": ["unit"]});
    assert_eq!((weigh.spec.parameters, weigh.timeout), (schema, Some(Duration::from_secs(2))));
    assert_eq!(test_agent.tool("seen").await.unwrap().timeout, None);
    assert_eq!(test_agent.call("weigh", json!({"unit": "kg"})).await.unwrap(), r#"{"weight": 3}"#);
    assert_eq!(test_agent.call("weigh", json!({"unit": "lb"})).await.unwrap_err(), "metric only");

    let (plugins, weighing) = (&test_agent.plugins, call("weigh", r#"{"unit": "kg"}"#));
    assert_eq!(plugins.permit(&weighing).await, Ok(()));
    let veto = plugins.permit(&call("weigh", r#"{"unit": "st"}"#)).await.unwrap_err();
    assert_eq!(veto.0, "the call was refused: no stones");

    let messages = conversation("4111");
    plugins.rewrite(&messages[..1]).await.unwrap();
    let rewritten = plugins.rewrite(&messages).await.unwrap().unwrap();
    assert_eq!(rewritten, [vec![Message::system("Be brief.")], conversation("****")].concat());

    let starting = AgentEvent::ToolStarting { call: &weighing, read_only: false };
    plugins.observe(AgentEvent::Nested { subagent: "a", event: &starting }).await;
    plugins.observe(AgentEvent::Stepped(&messages[2])).await;
    plugins.observe(AgentEvent::Answered(&Message::assistant("Done."))).await;
    let seen = "session.started\nuser.message\ntool.called {'unit': 'kg'}\ntool.result\n\
                assistant.finished\nsession.finished";
    assert_eq!(test_agent.call("seen", json!({})).await.unwrap(), seen);

    plugins.close().await;
    test_agent.until_exists("stopped").await;
    assert_mentions(plugins.permit(&weighing).await.unwrap_err(), "closed");
}

#[tokio::test]
async fn a_pyharness_class_works_without_pyharness() {
    check_clerk(TestAgent::new()).await;
}

#[tokio::test]
#[ignore = "needs RUNLINES_TEST_PYTHON"]
async fn a_pyharness_class_works_with_pyharness() {
    let test_agent = TestAgent::with_packages();
    test_agent.python("real.py", "from pyharness.core import EventBus\ndef f(): pass").await;
    check_clerk(test_agent).await;
}

const GATE: &str = r#"
import os, pathlib, time

def pre_tool_execution(call):
    if call.tool_name == "hang":
        pathlib.Path(__file__).with_name("hanging").touch()
        time.sleep(600)
    if call.tool_name == "die":
        os._exit(1)
    return {"fine": None, "no": "not today", "quiet": "", "vague": False}[call.tool_name]
"#;

#[tokio::test]
async fn a_veto_hook_that_fails_means_no() {
    let test_agent = TestAgent::new();
    assert_eq!(test_agent.python("gate.py", GATE).await.tools, [""; 0]);
    for (tool, why) in [
        ("no", "not today"),
        ("quiet", "gate said no"),
        ("vague", "must return None to allow"),
        ("raise", "KeyError"),
        ("die", "the process ended"),
    ] {
        assert_mentions(test_agent.plugins.permit(&call(tool, "")).await.unwrap_err(), why);
        assert_eq!(test_agent.plugins.permit(&call("fine", "")).await, Ok(()));
    }
    test_agent.write("gate.py", "broken(");
    test_agent.plugins.permit(&call("die", "")).await.unwrap_err();
    let down = test_agent.plugins.permit(&call("fine", "")).await.unwrap_err();
    assert_mentions(down, "cannot be started again: SyntaxError");
}

#[tokio::test]
async fn a_veto_hook_that_is_silent_means_no() {
    let (test_agent, hang) = (TestAgent::new(), call("hang", ""));
    test_agent.python("gate.py", GATE).await;
    let (ruling, ()) = tokio::join!(test_agent.plugins.permit(&hang), async {
        test_agent.until_exists("hanging").await;
        tokio::time::pause();
    });
    tokio::time::resume();
    assert_mentions(ruling.unwrap_err(), "no answer in 30 seconds");
    assert_eq!(test_agent.plugins.permit(&call("fine", "")).await, Ok(()));
}

#[tokio::test]
async fn a_failed_rewrite_ends_the_turn_and_a_failed_observer_is_announced() {
    let test_agent = TestAgent::new();
    test_agent
        .python("bad.py", "def build_request(messages): return 7\ndef observe(event): 1 / 0")
        .await;
    let mut changes = test_agent.plugins.changes();
    let error = test_agent.plugins.rewrite(&[Message::user("hi")]).await.unwrap_err();
    assert_mentions(error, "build_request must return a list of messages");
    let Ok(Notice::Failed { error, .. }) = changes.try_recv() else { panic!("no notice") };
    assert_mentions(error, "observe failed in the plugin bad: ZeroDivisionError");
}

#[tokio::test]
async fn rewrites_chain_and_may_edit_in_place() {
    let test_agent = TestAgent::new();
    assert_eq!(test_agent.plugins.rewrite(&[Message::user("a")]).await.unwrap(), None);
    test_agent.python("one.py", "def build_request(messages): messages[0].content += 'b'").await;
    let second = "def build_request(m): return [{'role': 'user', 'content': m[0].content + 'c'}]";
    test_agent.python("two.py", second).await;
    let rewritten = test_agent.plugins.rewrite(&[Message::user("a")]).await.unwrap();
    assert_eq!(rewritten, Some(vec![Message::user("abc")]));
}

#[tokio::test]
async fn the_plugin_object_of_a_file_is_chosen_or_the_doubt_is_named() {
    let test_agent = TestAgent::new();
    let class = |name| format!("class {name}:\n  def pre_tool_execution(self): return '{name}'\n");
    let two = class("A") + &class("B");
    test_agent.write("p.py", &two);
    assert_mentions(test_agent.load("p.py").await.unwrap_err(), "A and B have hooks");
    for choice in ["PLUGIN = B()", "def create_plugin(): return B()"] {
        assert_eq!(
            test_agent.python("p.py", &format!("{two}PLUGIN_NAME = 'n'\n{choice}")).await.name,
            "n"
        );
        assert_mentions(test_agent.plugins.permit(&call("x", "")).await.unwrap_err(), ": B");
        test_agent.plugins.unload("p.py").await.unwrap();
    }
}
