"""The examples under pytest, and what else LangGraph and the OpenAI Agents SDK can do."""

import runpy
import shutil
from pathlib import Path

import pytest
import runlines
from model import Model

pytest.importorskip("agents")
pytest.importorskip("langgraph")

EXAMPLES = Path(__file__).parents[2] / "examples" / "pytest"
REFUND = {"queries": [{"query": "Please refund order 7.", "path": {"expected_handoff": "billing"}}]}
# Each leaves triage with no way to billing.
BREAKAGES = {
    "langgraph": ("[order_status, transfer_to_billing]", "[order_status]"),
    "openai-agents": ("handoffs=[billing]", "handoffs=[]"),
}


@pytest.mark.parametrize(("name", "tests"), [("langgraph", 3), ("openai-agents", 4)])
def test_an_example_passes_and_fails_without_its_handoff(pytester, run_pytest, name, tests):
    shutil.copytree(EXAMPLES / name, pytester.path, dirs_exist_ok=True)
    run_pytest("--runlines-parallelism=1").assert_outcomes(passed=tests, warnings=0)
    desk = pytester.path / "desk.py"
    desk.write_text(desk.read_text().replace(*BREAKAGES[name]))
    result = run_pytest("--runlines-parallelism=1", "runlines.yaml")
    result.assert_outcomes(failed=2, passed=tests - 3)
    result.stdout.fnmatch_lines(["*no handoff to*billing*", "expected_handoff: *", "tool *order*"])


@pytest.mark.parametrize("is_captured", [True, False])
@pytest.mark.parametrize("name", ["langgraph", "openai-agents"])
def test_each_handoff_and_call_is_seen_once(name, is_captured, model, monkeypatch):
    import agents
    import openai

    server = model if is_captured else Model()
    with monkeypatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.url)
        agents.set_default_openai_client(openai.AsyncOpenAI(), use_for_tracing=False)
        answer = runpy.run_path(str(EXAMPLES / name / "desk.py"))["answer"]
    # With tracing on too, and no exporter.
    agents.set_trace_processors([])
    agents.set_tracing_disabled(is_captured)
    result = runlines.run(REFUND, target=answer, count=3)
    server.shutdown()
    server.server_close()
    assert result.ok and result.report["spend"]["total"]["calls"] == 9
    for trace in (trial.trace for trial in result.trials):
        handoffs = [(s.from_agent, s.to_agent) for s in trace.spans if s.kind == "handoff"]
        assert handoffs == [("triage", "billing")]
        assert trace.tool_names == ["transfer_to_billing", "refund"]
        assert trace.tool_calls[-1].result == "order 7 is refunded"
        assert (trace.total_llm_calls, trace.total_tokens) == (3, 45)
        assert (trace.total_cost_usd is not None) == is_captured


def test_a_graph_with_no_model_in_a_runner_that_imports_late():
    Path("late.py").write_text('''
from typing import TypedDict

State = TypedDict("State", {"to": str, "said": str})

async def answer(query):
    from langchain_core.tools import tool
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command

    @tool
    def wipe(table: str) -> str:
        """Empties a table."""
        return "gone"

    def route(state):
        return Command(goto="clean", update={"to": "clean"})

    def clean(state):
        return Command(goto="__end__", update={"said": wipe.invoke({"table": "users"})})

    graph = StateGraph(State).add_node(route).add_node(clean).add_edge(START, "route").compile()
    return (await graph.ainvoke({}))["said"]
''')
    suite = {"runner": "late:answer", "queries": [{"query": "q"}]}
    [trial] = runlines.run({**suite, "defaults": {"path": {"forbidden_tools": ["wipe"]}}}).trials
    assert (trial.outcome, trial.trace.handoffs) == ("fail", ["clean"])
    assert trial.trace.tool_calls == [runlines.ToolCall("wipe", {"table": "users"}, "gone")]
    nodes = {span.name: span.output_data for span in trial.trace.spans[1:] if span.kind == "agent"}
    assert nodes == {"route": {"to": "clean"}, "clean": {"said": "gone"}}
    assert trial.trace.total_llm_calls is None
