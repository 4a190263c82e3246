"""A function in this process, with a client that was made before the run."""

import concurrent.futures
import contextvars

import pytest
import runlines
from model import Model

openai = pytest.importorskip("openai")

TOOLS = [{"type": "function", "function": {"name": "order_status"}}]


def suite_of(*orders):
    def case(order):
        path = {"tool_args": [{"tool": "order_status", "args": {"order": order}, "call": "every"}]}
        return {"query": f"Where is order {order}?", "path": path}

    return {"queries": list(map(case, orders))}


def ask(client, query):
    messages = [{"role": "user", "content": query}]
    return client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=TOOLS)


def test_calls_land_in_their_own_trials_and_can_be_replayed(model):
    client = openai.AsyncOpenAI()

    async def agent(query):
        return (await ask(client, query)).choices[0].finish_reason

    result = runlines.run(suite_of(*range(8)), target=agent, parallelism=8)
    assert result.ok, result
    assert {(row["llm_calls"], row["tokens"]) for row in result.rows()} == {(1, 15)}
    assert result.report["spend"]["total"]["calls"] == len(model.requests) == 8
    assert runlines.run(suite_of(*range(8)), target=agent, replay=result).ok
    assert len(model.requests) == 8
    assert runlines.run(suite_of(*range(8)), target=agent, max_calls=3).exit_code == 3
    assert len(model.requests) == 11


@pytest.mark.parametrize("carries_context", [True, False])
def test_a_call_from_a_thread_is_seen_or_makes_the_turn_unobserved(carries_context):
    client = openai.OpenAI()

    def agent(query):
        ask(client, "Hello")
        context = contextvars.copy_context() if carries_context else contextvars.Context()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(context.run, ask, client, query).result()
        return "done"

    suite = {"queries": [{"query": "order 1", "path": {"forbidden_tools": ["order_status"]}}]}
    [trial] = runlines.run(suite, target=agent).trials
    assert trial.outcome == ("fail" if carries_context else "error")


def test_a_client_with_another_address_is_left_alone(model):
    other = Model()
    client = openai.OpenAI(base_url=other.url)
    [trial] = runlines.run(suite_of(1), target=lambda query: ask(client, query).id).trials
    other.shutdown()
    other.server_close()
    assert (len(other.requests), len(model.requests)) == (1, 0)
    with pytest.raises(runlines.RunlinesError, match="not observed"):
        assert "refund" not in trial.trace.tool_names
