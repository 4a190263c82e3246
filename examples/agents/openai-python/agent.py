"""A shop's support agent: a tool loop on the OpenAI SDK."""

import json
import os

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam, ChatCompletionToolParam

MODEL = os.environ.get("MODEL", "gpt-5.4-mini")
PROMPT = "You answer questions about orders. Look an order up before you speak of it. Be brief."
TOOL: ChatCompletionToolParam = {
    "type": "function",
    "function": {
        "name": "order_status",
        "description": "Gives the status of an order.",
        "parameters": {
            "type": "object",
            "properties": {"order": {"type": "integer"}},
            "required": ["order"],
        },
    },
}

client = OpenAI()


def order_status(order: int) -> str:
    return f"order {order} is {'delayed' if int(order) % 2 else 'shipped'}"


def answer(query: str) -> str:
    messages: list[ChatCompletionMessageParam] = [
        {"role": "system", "content": PROMPT},
        {"role": "user", "content": query},
    ]
    for _ in range(5):
        # The reply that follows a tool's result is streamed.
        if messages[-1]["role"] == "tool":
            with client.chat.completions.stream(
                model=MODEL,
                messages=messages,
                tools=[TOOL],
                max_tokens=100,
                stream_options={"include_usage": True},
            ) as stream:
                reply = stream.until_done().current_completion_snapshot.choices[0].message
            text, calls = (
                reply.content,
                [(c.id, c.function.arguments) for c in reply.tool_calls or []],
            )
        else:
            whole = client.chat.completions.create(
                model=MODEL, messages=messages, tools=[TOOL], max_tokens=100
            )
            said = whole.choices[0].message
            functions = [call for call in said.tool_calls or [] if call.type == "function"]
            text, calls = (
                said.content,
                [(c.id, c.function.arguments) for c in functions],
            )
        if not calls:
            return text or ""
        for call_id, arguments in calls:
            messages += run_tool(call_id, arguments)
    return "Sorry, I could not find that out."


def run_tool(call_id: str, arguments: str) -> list[ChatCompletionMessageParam]:
    return [
        {
            "role": "assistant",
            "tool_calls": [
                {
                    "id": call_id,
                    "type": "function",
                    "function": {"name": "order_status", "arguments": arguments},
                }
            ],
        },
        {
            "role": "tool",
            "tool_call_id": call_id,
            "content": order_status(**json.loads(arguments)),
        },
    ]
