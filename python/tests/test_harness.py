import asyncio
import sys

import pytest
import runlines
from runlines import AgentConfig, Harness

CLERK = AgentConfig(name="clerk", model="openai:gpt-4o-mini", system_prompt="- Be brief.")


def test_a_closure_is_a_tool_and_the_chat_goes_on(model):
    looked_up = []

    @runlines.tool(name="order_status")
    async def look_up(order: int) -> dict:
        """Looks up an order."""
        looked_up.append((order, asyncio.get_running_loop()))
        return {"shipped": True}

    async def main():
        harness = Harness(tools=[look_up])
        first = await harness.run_session(CLERK, "Where is order 7?")
        assert looked_up == [(7, asyncio.get_running_loop())]
        chunks = [c async for c in harness.stream_session(CLERK, "Bye", continue_from=first)]
        return first, chunks, harness.last_context

    finders = list(sys.meta_path)
    first, chunks, last = asyncio.run(main())
    assert sys.meta_path == finders
    assert first.answer == '{"shipped": true}'
    assert first.messages[2].tool_calls[0].arguments == {"order": 7}
    assert (first.messages[3].role, first.messages[3].name) == ("tool", "order_status")
    assert "".join(chunk.delta for chunk in chunks) == "Hello."
    assert (last.session_id, len(last.messages)) == (first.session_id, 7)
    [offered] = model.requests[0]["tools"]
    assert offered["function"]["parameters"]["properties"] == {"order": {"type": "integer"}}
    assert "- Be brief." in model.requests[0]["messages"][0]["content"]


def test_a_hook_object_can_refuse_a_call():
    class Policy:
        def pre_tool_execution(self, tool_call):
            return f"not order {tool_call.arguments['order']}"

    def order_status(order: int):
        raise AssertionError("it was refused")

    harness = Harness(tools=[order_status])
    harness.register_plugin(Policy())
    assert "not order 7" in asyncio.run(harness.run_session(CLERK, "order 7")).answer


def test_a_bare_harness_repeats_and_a_turn_without_an_answer_raises():
    assert "Hi" in asyncio.run(Harness().run_session(AgentConfig(name="a"), "Hi")).answer

    def order_status(order: int):
        return "shipped"

    harness = Harness(tools=[order_status])
    with pytest.raises(runlines.RunlinesError, match="after 1 steps"):
        asyncio.run(harness.run_session(AgentConfig(model=CLERK.model, max_steps=1), "order 7"))
    with pytest.raises(runlines.RunlinesError, match="there is no chat `nope`"):
        asyncio.run(harness.run_session(CLERK, "Hi", resume_session_id="nope"))
