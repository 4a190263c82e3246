"""Agents, handoffs, guardrails and tool calls of the OpenAI Agents SDK."""

from __future__ import annotations

import datetime
import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner_turn import Turn, Turns


class Watcher:
    """The SDK fills a span in as the work goes, so spans are read when the turn ends."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.begun: list[tuple[Any, Any]] = []

    def finish(self) -> None:
        # With tracing off, all of the SDK's spans have the same id.
        nearest: dict[int, Any] = {}
        for number, (span, parent) in enumerate(list(self.begun), 1):
            nearest[id(span)] = above = nearest.get(id(parent))
            if added := self.add(span, above):
                added["span_id"] = nearest[id(span)] = f"agents-{number}"
                added["duration_ms"] = milliseconds(span)

    def add(self, span: Any, parent: Any) -> Any:
        turn, data = self.turn, span.span_data
        if data.type == "agent":
            turn.saw_tools = True
            offered = {"handoffs": data.handoffs or [], "tools": data.tools or []}
            return turn.add_span("agent", data.name, parent, metadata=offered)
        if data.type == "handoff" and data.to_agent:
            ends = {"from_agent": data.from_agent, "to_agent": data.to_agent}
            return turn.add_span("handoff", "handoff", parent, **ends)
        if data.type == "guardrail":
            turn.saw_tools = True
            found = {"guardrail_name": data.name, "guardrail_triggered": bool(data.triggered)}
            return turn.add_span("guardrail", data.name, parent, **found)
        if data.type == "function":
            call = {"tool_name": data.name, "arguments": parsed(data.input)}
            error = span.error and str(span.error.get("message"))
            outcome = {"error": error} if error else {"result": turn.snapshot(data.output)}
            turn.tool_calls.append({**call, **outcome, "duration_ms": milliseconds(span)})
        if data.type in ("generation", "response"):
            self.add_reply(span)
            return self.add_model_call(data, parent)
        return None

    def add_reply(self, span: Any) -> None:
        """Without the SDK's sensitive data, a span has no reply, and only the proxy can see it."""
        if span.error:
            self.turn.add_reply("", [], error=str(span.error.get("message")))
        response = getattr(span.span_data, "response", None)
        if response is None or span.error:
            return
        items = getattr(response, "output", None) or []
        asked = [
            (item.name, parsed(item.arguments)) for item in items if item.type == "function_call"
        ]
        self.turn.add_reply(
            getattr(response, "output_text", ""),
            [item for item in items if item.type not in ("message", "reasoning")],
            calls=asked,
            finish=getattr(response, "status", None),
        )

    def add_model_call(self, data: Any, parent: Any) -> Any:
        reply = getattr(data, "response", data)
        usage = self.turn.snapshot(getattr(data, "usage", None) or getattr(reply, "usage", None))
        model, usage = str(getattr(reply, "model", None) or ""), usage or {}
        tokens = {"tokens_in": usage.get("input_tokens"), "tokens_out": usage.get("output_tokens")}
        self.turn.llm_calls.append({"model": model, **tokens})
        return self.turn.add_span("llm_call", model, parent)


def parsed(arguments: Any) -> Any:
    try:
        return json.loads(arguments)
    except (TypeError, ValueError):
        return arguments


def milliseconds(span: Any) -> Any:
    if not (span.started_at and span.ended_at):
        return None
    start, end = map(datetime.datetime.fromisoformat, (span.started_at, span.ended_at))
    return (end - start).total_seconds() * 1000


def install(module: Any, turns: Turns) -> None:
    """A trace processor would hear nothing while tracing is off, which is how many keep the SDK
    from uploading. Spans are made either way, so this listens there and changes no export."""
    provider = getattr(module, "DefaultTraceProvider", None)
    if provider is None:
        return
    create_span = provider.create_span

    def watched(self: Any, *arguments: Any, **options: Any) -> Any:
        span = create_span(self, *arguments, **options)
        if turn := turns.current():
            watcher = turn.watchers.setdefault("agents", Watcher(turn))
            watcher.begun.append((span, self.get_current_span()))
        return span

    provider.create_span = watched
