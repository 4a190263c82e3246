"""A plugin's hooks, called with the values that PyHarness gives them."""

import datetime
import inspect
from typing import Any

from plugin_compat import STAND_INS, harness_type
from plugin_tools import Refusal, Tool, as_text, settled

HOOKS = (
    "get_tool_specs",
    "execute_tool",
    "observe",
    "build_request",
    "pre_tool_execution",
    "session_started",
    "session_finished",
    "harness_initialized",
    "harness_shutdown",
)
MARK = "pyharness_impl"


def hooks_in(holder: Any) -> dict[str, Any]:
    """What is marked as a hook or named as one, whether or not runlines calls it."""
    found = {}
    for name in dir(holder):
        member = inspect.getattr_static(holder, name, None)
        if not inspect.isroutine(member):
            continue
        options = getattr(getattr(member, "__func__", member), MARK, None)
        if options and (options.get("wrapper") or options.get("hookwrapper")):
            raise Refusal(f"{name} is a hook wrapper, which runlines cannot run")
        if options is not None or name in HOOKS:
            hook = (options or {}).get("specname") or name
            if hook in found:
                raise Refusal(f"there are two {hook} hooks; join them into one")
            found[hook] = getattr(holder, name)
    return found


def field(value: Any, name: str, default: Any = None) -> Any:
    """A hook may return a dict in place of a record."""
    return value.get(name, default) if isinstance(value, dict) else getattr(value, name, default)


def result_text(result: Any) -> str:
    """What the model is shown of a ToolResult, or of any other value."""
    if field(result, "tool_name") is None:
        return as_text(result)
    output = field(result, "output")
    if field(result, "error") or not isinstance(output, dict):
        return as_text(field(result, "error") or output)
    for key in ("content", "stdout", "text", "echo", "result", "results"):
        if isinstance(body := output.get(key), (str, list)):
            return body if isinstance(body, str) else "\n".join(map(as_text, body))
    return as_text(output or None)


def spec_listing(spec: Any) -> dict[str, Any]:
    properties, required = {}, []
    for argument in field(spec, "parameters", ()):
        schema = {key: field(argument, key) for key in ("type", "description", "enum")}
        # Providers refuse an array that does not say what it contains.
        items: dict[str, Any] = {"items": {}} if schema["type"] == "array" else {}
        properties[field(argument, "name")] = {k: v for k, v in schema.items() if v} | items
        required += [field(argument, "name")] if field(argument, "required") else []
    listing = {"name": field(spec, "name"), "description": field(spec, "description")}
    listing["inputSchema"] = {"type": "object", "properties": properties, "required": required}
    if "timeout_seconds" in getattr(spec, "model_fields_set", ()):
        listing["_meta"] = {"runlines/timeoutSeconds": spec.timeout_seconds}
    return listing


def message_from(origin: int, sent: dict[str, Any]) -> Any:
    calls = tuple(harness_type("ToolCall")(**call) for call in sent["tool_calls"])
    role = harness_type("Role")(sent["role"])
    message = harness_type("Message")(**{**sent, "role": role, "tool_calls": calls})
    # A copy keeps this, which lets an edited message keep its images and reasoning.
    vars(message)["_origin"] = origin
    return message


def message_to(message: Any) -> dict[str, Any]:
    keys = ("role", "content", "name", "tool_call_id", "_origin")
    calls = field(message, "tool_calls") or ()
    return {key: field(message, key) for key in keys} | {"tool_calls": calls}


class Hooks:
    def __init__(self, functions: dict[str, Any]) -> None:
        self.functions = functions
        self.context = harness_type("SessionContext")()
        self.ambient = {
            "context": self.context,
            "harness": STAND_INS["Harness"](),
            "agent": STAND_INS["AgentConfig"](),
        }

    async def run(self, hook: str, **values: Any) -> Any:
        """Passes what the hook names. A name of its own gets the hook's first value."""
        if hook not in self.functions:
            return None
        function, known = self.functions[hook], {**self.ambient, **values}
        first = next(iter(values.values()), None)
        named = {
            name: known.get(name, first)
            for name, p in inspect.signature(function).parameters.items()
            if name in known or (p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD)
        }
        return await settled(function(**named))

    async def tools(self) -> list[Tool]:
        return [self.tool(spec) for spec in await self.run("get_tool_specs") or ()]

    def tool(self, spec: Any) -> Tool:
        listing = spec_listing(spec)

        async def call(arguments: Any) -> str:
            result = await self.run("execute_tool", tool=spec, arguments=arguments)
            if result is None:
                raise Refusal(f"execute_tool gave no result for {listing['name']}")
            is_result = field(result, "tool_name") is not None
            if is_result and (field(result, "error") or field(result, "status", "ok") != "ok"):
                raise Refusal(result_text(result) or f"{listing['name']} failed")
            return result_text(result)

        return Tool(listing, call)

    async def observe(self, events: list[dict[str, Any]]) -> None:
        for sent in events:
            if sent["type"] in ("session.started", "session.finished"):
                await self.run(sent["type"].replace(".", "_"))
            now = datetime.datetime.now(datetime.timezone.utc)
            event = harness_type("Event")(**sent, session_id=self.context.session_id, timestamp=now)
            await self.run("observe", event=event)

    async def rewrite(self, messages: list[dict[str, Any]]) -> Any:
        given = [message_from(index, message) for index, message in enumerate(messages)]
        returned = await self.run("build_request", messages=given)
        if not isinstance(returned, (list, tuple, type(None))):
            raise Refusal("build_request must return a list of messages, or None")
        return [message_to(message) for message in (given if returned is None else returned)]

    async def permit(self, call: dict[str, Any]) -> dict[str, Any]:
        veto = await self.run("pre_tool_execution", tool_call=harness_type("ToolCall")(**call))
        if isinstance(veto, bool):
            raise Refusal("pre_tool_execution must return None to allow, or a reason to refuse")
        return {"allowed": veto is None, "reason": result_text(veto)}
