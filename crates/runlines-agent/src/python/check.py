"""Calls a suite's Python checks, one conversation at a time."""

from __future__ import annotations

import os
from typing import Any

from prelude import Channel, describe, find

UNSEEN = "unseen "


class Record(dict):  # type: ignore[type-arg]
    """A message or a tool call. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"there is no `{name}`, only: {', '.join(self)}")


class Call(Record):
    """Notes when the check reads arguments or a result that nobody saw."""

    def __init__(self, call: dict[str, Any], read: set[str]) -> None:
        super().__init__({"arguments": None, "result": None, "error": None}, **call)
        has_outcome = "result" in call or "error" in call
        seen = {"arguments": "arguments" in call, "result": has_outcome}
        self._unseen, self._read = {name for name in seen if not seen[name]}, read

    def __getitem__(self, name: str) -> Any:
        if name in self._unseen:
            self._read.add(f"{UNSEEN}`{name}` of {self['tool_name']}")
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default


class Conversation:
    """Notes what the check reads, since only a part that was seen whole can pass it."""

    __slots__ = ("_parts", "_read")

    def __init__(self, parts: dict[str, Any], read: set[str]) -> None:
        calls = [Call(call, read) for call in parts["tool_calls"]]
        messages = [Record(message) for message in parts["messages"]]
        self._parts, self._read = Record(parts, tool_calls=calls, messages=messages), read

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._read.add(name)
        return getattr(self._parts, name)

    __getitem__ = __getattr__

    def __repr__(self) -> str:
        self._read.update(self._parts)
        return repr(self._parts)


def outcome(function: Any, conversation: Conversation) -> tuple[str, str]:
    try:
        result = function(conversation)
        if hasattr(result, "__await__"):
            import asyncio

            result = asyncio.run(result)
    except AssertionError as error:
        return "fail", describe(error)
    except Exception as error:
        return "error", describe(error)
    if result is True:
        return "pass", ""
    if result is False or (isinstance(result, str) and result.strip()):
        return "fail", result or "it returned False"
    return "error", f"it returned {result!r:.60}; return True, False, or why the agent failed"


def answer(function: Any, request: dict[str, Any]) -> dict[str, Any]:
    variables, read = dict(request["env"]), set[str]()
    os.environ.update(variables)
    status, message = outcome(function, Conversation(request["conversation"], read))
    unseen = sorted(name[len(UNSEEN) :] for name in read if name.startswith(UNSEEN))
    if unseen and status == "pass":
        status, message = "error", f"it read {unseen[0]}, which was not observed"
    for name in variables:
        os.environ.pop(name, None)
    return {
        "status": status,
        "message": message,
        "read_words": bool(read & {"messages", "answer"}),
        "read_tool_calls": "tool_calls" in read,
    }


def main(channel: Channel, first: dict[str, Any]) -> None:
    for name in first["params"]["functions"]:
        try:
            if not callable(find(name)):
                raise TypeError("it is not a function")
        except Exception as error:
            channel.send({"status": "error", "message": f"cannot import {name}: {describe(error)}"})
            return
    channel.send({"status": "pass"})
    for request in channel:
        channel.send(answer(find(request["function"]), request))
