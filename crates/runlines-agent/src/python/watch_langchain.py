"""LangGraph's nodes and handoffs, and LangChain's model and tool calls."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner_turn import Turn, Turns

HANDOFF_TOOL = "transfer_to_"


class Watcher:
    """A callback handler for one turn."""

    # Otherwise an async run calls it from a pool of threads, in any order.
    run_inline = True

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        # For each run, the innermost node that it is, or is part of.
        self.node_of: dict[Any, Any] = {}
        self.running: dict[Any, tuple[dict[str, Any], float]] = {}
        # The names of the tools that each model call under way was offered.
        self.offers: dict[Any, list[str]] = {}
        # The tool calls that a model asked for and that have not begun, with their ids.
        self.asked: list[tuple[Any, dict[str, Any]]] = []

    def finish(self) -> None:
        pass

    def begin(self, run_id: Any, record: dict[str, Any]) -> None:
        self.running[run_id] = (record, time.perf_counter())

    def end(self, run_id: Any) -> Any:
        if run_id not in self.running:
            return None
        record, began = self.running.pop(run_id)
        record["duration_ms"] = (time.perf_counter() - began) * 1000
        return record

    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        run_id, name = run["run_id"], run.get("name")
        node = self.node_of.get(run.get("parent_run_id"))
        tags = run.get("tags") or ()
        is_step = any(tag.startswith("graph:step:") for tag in tags)
        if is_step and "langsmith:hidden" not in tags and name != "__start__":
            fields = {"span_id": str(run_id), "metadata": {}}
            node = self.turn.add_span("agent", name, node and node["span_id"], **fields)
            self.begin(run_id, node)
            self.turn.saw_tools = True
        self.node_of[run_id] = node

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        if node := self.end(run["run_id"]):
            self.leave(node, outputs)

    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        node = self.end(run["run_id"])
        if node and type(error).__name__ == "ParentCommand":
            self.leave(node, error.args[0])
        elif node:
            node["stop_reason"] = type(error).__name__

    def leave(self, node: dict[str, Any], outputs: Any) -> None:
        items = outputs if isinstance(outputs, list) else [outputs]
        updates = [item.update if is_command(item) else item for item in items]
        node["output_data"] = self.turn.snapshot(brief(updates[0] if len(items) == 1 else updates))
        # A command for the parent graph is raised again by the node that contains this graph.
        for command in (item for item in items if is_command(item) and item.graph != item.PARENT):
            self.hand_off(node, command)

    def hand_off(self, node: dict[str, Any], command: Any) -> None:
        places = command.goto if isinstance(command.goto, (list, tuple)) else [command.goto]
        for name in dict.fromkeys(getattr(place, "node", place) for place in places):
            if name and name != "__end__":
                ends = {"from_agent": node["name"], "to_agent": str(getattr(name, "value", name))}
                self.turn.add_span("handoff", "handoff", node["span_id"], **ends)

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        node = self.node_of.get(run.get("parent_run_id"))
        model = (run.get("metadata") or {}).get("ls_model_name") or run.get("name") or ""
        self.begin(run["run_id"], self.turn.add_span("llm_call", model, node and node["span_id"]))
        tools = (run.get("invocation_params") or {}).get("tools") or ()
        names = [str(t.get("function", t).get("name")) for t in tools if isinstance(t, dict)]
        self.offers[run["run_id"]] = names
        offered = [name[len(HANDOFF_TOOL) :] for name in names if name.startswith(HANDOFF_TOOL)]
        if node and offered:
            node["metadata"]["handoffs"] = offered

    on_llm_start = on_chat_model_start

    def on_llm_end(self, response: Any, **run: Any) -> None:
        span = self.end(run["run_id"])
        first = next((choice for choices in response.generations for choice in choices), None)
        if span is None or first is None:
            return
        turn, message = self.turn, getattr(first, "message", None)
        span["output_data"] = turn.snapshot(first.text)
        usage = getattr(message, "usage_metadata", None) or {}
        tokens = {"tokens_in": usage.get("input_tokens"), "tokens_out": usage.get("output_tokens")}
        turn.llm_calls.append({"model": span["name"], "duration_ms": span["duration_ms"], **tokens})
        kinds = ("tool_calls", "invalid_tool_calls")
        calls = [call for kind in kinds for call in getattr(message, kind, ())]
        added = [
            (call.get("id"), self.add_call(call["name"] or "", call["args"])) for call in calls
        ]
        self.asked += added
        told = {**(first.generation_info or {}), **getattr(message, "response_metadata", {})}
        finish = told.get("finish_reason") or told.get("stop_reason") or told.get("status")
        content = getattr(message, "content", None)
        hosted = getattr(message, "additional_kwargs", {}).get("tool_outputs") or []
        blocks = [*(content if isinstance(content, list) else []), *hosted]
        turn.add_reply(
            first.text,
            [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"],
            tools=self.offers.pop(run["run_id"], []),
            calls=[(call["tool_name"], call["arguments"]) for _, call in added],
            finish=finish and str(finish),
        )

    def on_llm_error(self, error: BaseException, **run: Any) -> None:
        self.end(run["run_id"])
        self.turn.add_reply("", [], error=f"{type(error).__name__}: {error}")

    def add_call(self, name: Any, arguments: Any) -> dict[str, Any]:
        call = {"tool_name": str(name), "arguments": self.turn.snapshot(arguments)}
        self.turn.tool_calls.append(call)
        return call

    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        name = (serialized or {}).get("name") or run.get("name")
        self.node_of[run["run_id"]] = self.node_of.get(run.get("parent_run_id"))
        self.turn.saw_tools = True
        fitting = [asked for asked in self.asked if asked[1]["tool_name"] == name]
        fitting.sort(key=lambda asked: asked[0] != run.get("tool_call_id"))
        if fitting:
            self.asked.remove(fitting[0])
            self.begin(run["run_id"], fitting[0][1])
        else:
            inputs = run.get("inputs")
            self.begin(run["run_id"], self.add_call(name, input_str if inputs is None else inputs))

    def on_tool_end(self, output: Any, **run: Any) -> None:
        if (call := self.end(run["run_id"])) and not is_command(output):
            content = getattr(output, "content", output)
            if getattr(output, "status", None) == "error":
                call["error"] = str(content)
            else:
                call["result"] = self.turn.snapshot(content)

    def on_tool_error(self, error: BaseException, **run: Any) -> None:
        if call := self.end(run["run_id"]):
            call["error"] = f"{type(error).__name__}: {error}"


def is_command(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("langgraph.types"), "Command", ()))


def brief(value: Any, depth: int = 3) -> Any:
    """A state's messages without their ids and bookkeeping."""
    if depth and isinstance(value, dict):
        return {key: brief(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, (list, tuple)):
        return [brief(item, depth - 1) for item in value]
    if hasattr(value, "response_metadata") and hasattr(value, "content"):
        return {"type": value.type, "content": value.content}
    return value


def install(context: Any, turns: Turns) -> None:
    base = sys.modules["langchain_core.callbacks.base"].BaseCallbackHandler
    handler = type("RunlinesHandler", (Watcher, base), {})

    class HandlerOfTurn:
        """Read like a context variable, as LangChain sets up each run."""

        def get(self) -> Any:
            turn = turns.current()
            return turn and turn.watchers.setdefault("langchain", handler(turn))

    context.register_configure_hook(HandlerOfTurn(), True)
