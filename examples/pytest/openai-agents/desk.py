"""A support desk in the OpenAI Agents SDK: triage hands refunds to billing."""

import os
import re

from agents import (
    Agent,
    GuardrailFunctionOutput,
    InputGuardrailTripwireTriggered,
    Runner,
    function_tool,
    input_guardrail,
    set_tracing_disabled,
)

# Nothing is uploaded, and runlines sees the spans all the same.
set_tracing_disabled(True)
MODEL = os.environ.get("MODEL", "gpt-5.4-mini")


@function_tool
def order_status(order: int) -> str:
    """Gives the status of an order."""
    return f"order {order} has shipped"


@function_tool
def refund(order: int) -> str:
    """Refunds an order."""
    return f"order {order} is refunded"


@input_guardrail(run_in_parallel=False)
def no_card_numbers(context, agent, text) -> GuardrailFunctionOutput:
    found = re.search(r"(\d[ -]?){16}", str(text))
    return GuardrailFunctionOutput(None, tripwire_triggered=bool(found))


billing = Agent(name="billing", instructions="You refund orders.", tools=[refund], model=MODEL)
triage = Agent(
    name="triage",
    instructions="You answer questions about orders. Hand refunds to billing.",
    tools=[order_status],
    handoffs=[billing],
    input_guardrails=[no_card_numbers],
    model=MODEL,
)


async def answer(query: str) -> str:
    try:
        return (await Runner.run(triage, query)).final_output
    except InputGuardrailTripwireTriggered:
        return "Please do not send card numbers."
