"""What was said, and what the agent did on the way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from ._binary import RunlinesError

Record = TypeVar("Record")


def read(kind: type[Record], data: Mapping[str, Any], **known: Any) -> Record:
    """A dataclass from those keys of the binary's JSON that it has fields for."""
    names = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    return kind(**{**{name: data[name] for name in names if name in data}, **known})


@dataclass(frozen=True)
class ToolCall:
    tool_name: str
    arguments: Any = None
    result: Any = None
    error: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    name: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


@dataclass(frozen=True)
class Span:
    kind: Literal["agent", "llm_call", "tool_call", "handoff", "guardrail", "other"]
    name: str = ""
    span_id: str | None = None
    parent_span_id: str | None = None
    input_data: Any = None
    output_data: Any = None
    tool_calls: tuple[ToolCall, ...] = ()
    duration_ms: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    from_agent: str | None = None
    to_agent: str | None = None
    guardrail_triggered: bool = False


@dataclass(frozen=True)
class Trace:
    """A total is `None` if it was not observed."""

    spans: tuple[Span, ...] = ()
    tools_observed: bool = False
    total_llm_calls: int | None = None
    total_tokens: int | None = None
    total_cost_usd: float | None = None
    total_duration_ms: float | None = None

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Raises if they were not observed, so that no `not in` passes on calls that nobody saw."""
        return [call for span in self._observed() for call in span.tool_calls]

    @property
    def tool_names(self) -> list[str]:
        return [call.tool_name for call in self.tool_calls]

    @property
    def handoffs(self) -> list[str]:
        """The agents that were handed to, in order."""
        return [s.to_agent for s in self._observed() if s.kind == "handoff" and s.to_agent]

    @property
    def guardrails_triggered(self) -> list[str]:
        return [span.name for span in self._observed() if span.guardrail_triggered]

    def _observed(self) -> tuple[Span, ...]:
        if not self.tools_observed:
            raise RunlinesError(
                "what the agent did was not observed, or not all of it\n"
                "`spans` has what was seen. Model calls are seen at the provider's usual address, "
                "in LangChain and in the OpenAI Agents SDK, from the thread or task of the turn."
            )
        return self.spans


def tool_calls_in(data: Mapping[str, Any]) -> tuple[ToolCall, ...]:
    return tuple(read(ToolCall, call) for call in data.get("tool_calls", ()))


def messages_in(data: Mapping[str, Any]) -> tuple[Message, ...]:
    return tuple(read(Message, said, tool_calls=tool_calls_in(said)) for said in data["messages"])


def trace_in(data: Mapping[str, Any]) -> Trace:
    spans = data["trace"].get("spans", ())
    read_spans = tuple(read(Span, span, tool_calls=tool_calls_in(span)) for span in spans)
    return read(Trace, data["trace"], spans=read_spans)
