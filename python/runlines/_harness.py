"""The agent loop of `runlines ask`, with this program's functions as tools."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, Callable, TypeVar, overload

from ._binary import RunlinesError, call, flags
from ._host import PREFIX
from ._process import Process
from ._trace import Message, ToolCall, messages_in

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(*, name: str | None = None, read_only: bool = False) -> Callable[[Function], Function]: ...
def tool(function: Any = None, /, *, name: str | None = None, read_only: bool = False) -> Any:
    """Makes a function a tool, described by its type hints and docstring. It stays callable.

    A `read_only` tool changes nothing, so it may run beside others, and again after a cut-off.
    """

    def mark(function: Any) -> Any:
        function.tool_name, function.read_only = name or function.__name__, read_only
        return function

    return mark if function is None else mark(function)


@dataclass(frozen=True)
class AgentConfig:
    name: str = "agent"
    model: str = "default"
    system_prompt: str = ""
    temperature: float | None = None
    max_steps: int = 32


@dataclass(frozen=True)
class Session:
    """A stored chat after a turn."""

    session_id: str
    messages: tuple[Message, ...]
    answer: str


@dataclass(frozen=True)
class Chunk:
    """A piece of what the model writes, or a call that it makes."""

    delta: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


class Harness:
    """`tools` are functions, LangChain tools, and names of built-in tools (`builtin` for all).

    `plugins` are files, import paths, and objects with hooks. `approve` names the risky built-in
    tools that may run.
    """

    def __init__(
        self,
        *,
        tools: Sequence[Any] = ("echo",),
        plugins: Sequence[Any] = (),
        approve: Sequence[str] = (),
        base_url: str | None = None,
        api_key: str | None = None,
    ) -> None:
        self.last_context: Session | None = None
        self._tools, self._plugins = listed(tools), listed(plugins)
        self._options = {"approve": listed(approve), "base_url": base_url}
        # Other users can read a command line.
        self._env = {"RUNLINES_API_KEY": api_key} if api_key else {}

    def register_plugin(self, plugin: Any) -> None:
        self._plugins.append(plugin)

    async def run_session(
        self,
        agent: AgentConfig,
        initial_text: str,
        *,
        continue_from: Session | None = None,
        resume_session_id: str | None = None,
    ) -> Session:
        """Runs one turn. Raises if it ends without an answer."""
        chat = continue_from.session_id if continue_from else resume_session_id
        steps = [step async for step in self._turn(agent, initial_text, chat)]
        return next(step for step in steps if isinstance(step, Session))

    async def stream_session(
        self,
        agent: AgentConfig,
        initial_text: str,
        *,
        continue_from: Session | None = None,
        resume_session_id: str | None = None,
    ) -> AsyncGenerator[Chunk, None]:
        """As `run_session`, piece by piece. The session is then in `last_context`."""
        chat = continue_from.session_id if continue_from else resume_session_id
        steps = self._turn(agent, initial_text, chat)
        try:
            async for step in steps:
                if isinstance(step, Chunk):
                    yield step
        finally:
            await steps.aclose()

    async def _turn(
        self, agent: AgentConfig, text: str, chat: str | None
    ) -> AsyncGenerator[Chunk | Session, None]:
        process, end = self._start(agent, text, chat), None
        try:
            async for event in process:
                if "subagent" in event:
                    continue
                if event["type"] == "text":
                    yield Chunk(delta=event["text"])
                elif event["type"] == "tool_called":
                    called = ToolCall(event["tool"], event["arguments"], id=event["call_id"])
                    yield Chunk(tool_calls=(called,))
                elif event["type"] == "turn_ended":
                    end = event
        finally:
            process.stop()
        if end is None:
            raise process.failure()
        process.pass_on_warnings()
        stored = await asyncio.to_thread(call, ["chats", "show", "--json", end["chat_id"]])
        self.last_context = Session(end["chat_id"], messages_in(json.loads(stored)), end["answer"])
        if end["status"] == "out_of_steps":
            raise RunlinesError(f"the model was still calling tools after {agent.max_steps} steps")
        if end["status"] != "answered":
            raise RunlinesError(end["error"] or f"the turn was {end['status']}")
        yield self.last_context

    def _start(self, agent: AgentConfig, text: str, chat: str | None) -> Process:
        functions = [each for each in self._tools if not isinstance(each, str)]
        sources = [each for each in self._plugins if isinstance(each, (str, os.PathLike))]
        objects = [each for each in self._plugins if not isinstance(each, (str, os.PathLike))]
        hosted = {f"{PREFIX}plugin_{number}": each for number, each in enumerate(objects, 1)}
        if functions:
            hosted[PREFIX + "tools"] = functions
        options = {
            **self._options,
            "tools": [each for each in self._tools if isinstance(each, str)] or "none",
            "plugin": [*sources, *hosted],
            "model": agent.model,
            "system_prompt": agent.system_prompt or None,
            "temperature": agent.temperature,
            "max_steps": agent.max_steps,
            "resume": chat,
        }
        arguments, loop = ["ask", "--format=ndjson", *flags(options)], asyncio.get_running_loop()
        return Process(arguments, text, hosted=hosted, loop=loop, env=self._env)


def listed(items: Sequence[Any]) -> list[Any]:
    return [items] if isinstance(items, str) else list(items)
