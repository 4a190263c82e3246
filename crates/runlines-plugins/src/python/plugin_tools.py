"""Functions and LangChain tools, each as a listing and a way to call it."""

import asyncio
import concurrent.futures
import functools
import importlib
import inspect
import json
import threading
import uuid
from collections.abc import Awaitable
from typing import Any, Callable

from plugin_schema import Shapes, summary
from prelude import plain


class Refusal(Exception):
    """A message that needs no exception name or place."""


class Tool:
    def __init__(self, listing: dict[str, Any], call: Callable[[Any], Awaitable[Any]]) -> None:
        self.listing, self.call = listing, call


def as_text(value: Any) -> str:
    if isinstance(value, (dict, list, tuple, bool)) or hasattr(value, "model_dump"):
        return json.dumps(value, default=plain, ensure_ascii=False, skipkeys=True)
    if hasattr(value, "__dataclass_fields__"):
        return as_text(plain(value))
    return "" if value is None else str(value)


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def in_thread(work: Callable[[], Any]) -> Any:
    """Not a pool's thread: a call that never returns must delay no other, nor the exit."""
    outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result = work()
            outcome.set_result(list(result) if inspect.isgenerator(result) else result)
        except StopIteration as error:
            # An asyncio future refuses this one, and would never end.
            outcome.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))
        except BaseException as error:  # noqa: BLE001
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def function_tool(function: Any, name: str) -> Tool:
    name = getattr(function, "tool_name", name)
    shape = Shapes().of_function(function)
    parameters = inspect.signature(function).parameters.values()
    positional = [p for p in parameters if p.kind is p.POSITIONAL_ONLY]

    async def call(arguments: Any) -> Any:
        try:
            named = shape.read(arguments)
        except ValueError as problem:
            raise Refusal(f"bad arguments for {name}: {problem}") from None
        leading = [named.pop(p.name, p.default) for p in positional]
        work = functools.partial(function, *leading, **named)
        result = work() if inspect.iscoroutinefunction(function) else await in_thread(work)
        if inspect.isasyncgen(result):
            return [item async for item in result]
        return await settled(result)

    listing = {"name": name, "description": summary(function), "inputSchema": shape.schema}
    listing["annotations"] = {"readOnlyHint": getattr(function, "read_only", False) is True}
    return Tool(listing, call)


def is_langchain_tool(value: Any) -> bool:
    return hasattr(type(value), "tool_call_schema") and hasattr(type(value), "ainvoke")


def langchain_tool(tool: Any) -> Tool:
    conversions = importlib.import_module("langchain_core.utils.function_calling")

    async def call(arguments: Any) -> Any:
        request = {"type": "tool_call", "id": uuid.uuid4().hex, "name": tool.name}
        message = await tool.ainvoke({**request, "args": arguments})
        if getattr(message, "status", None) == "error":
            raise Refusal(as_text(message.content))
        return getattr(message, "content", message)

    offered = conversions.convert_to_openai_tool(tool)["function"]
    listing = {"name": tool.name, "description": tool.description}
    listing["inputSchema"] = offered.get("parameters")
    listing["annotations"] = {"readOnlyHint": (tool.metadata or {}).get("read_only") is True}
    return Tool(listing, call)


def tools_of(value: Any, name: str) -> list[Tool]:
    if is_langchain_tool(value):
        return [langchain_tool(value)]
    if isinstance(value, (list, tuple)):
        return [t for item in value for t in tools_of(item, getattr(item, "__name__", name))]
    if hasattr(value, "get_tools"):
        return tools_of(value.get_tools(), name)
    if callable(value) and not isinstance(value, type):
        return [function_tool(value, name)]
    raise Refusal(f"{name} is not a function, a LangChain tool, a list of them or a plugin class")
