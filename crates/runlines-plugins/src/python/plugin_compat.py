"""Stand-ins for what a PyHarness plugin imports, used where the real packages are missing."""

import copy
import enum
import importlib.machinery
import re
import sys
import types
import uuid
from typing import Any, ClassVar


class Record:
    """Takes its fields by keyword, and copies and dumps as a pydantic model does."""

    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, **fields: Any) -> None:
        vars(self).update(copy.deepcopy(self.defaults), **fields)
        self.model_fields_set = set(fields)

    def model_dump(self, **_: Any) -> dict[str, Any]:
        return {name: dumped(getattr(self, name)) for name in self.defaults}

    def model_copy(self, update: "dict[str, Any] | None" = None, deep: bool = False) -> Any:
        twin = copy.deepcopy(self) if deep else copy.copy(self)
        vars(twin).update(update or {})
        return twin

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.model_dump() == other.model_dump()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model_dump()})"


def dumped(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [dumped(item) for item in value]
    return value.model_dump() if isinstance(value, Record) else value


class HookimplMarker:
    def __init__(self, project_name: str) -> None:
        self.mark = f"{project_name}_impl"

    def __call__(self, function: Any = None, **options: Any) -> Any:
        if function is None:
            return lambda function: self(function, **options)
        setattr(function, self.mark, options)
        return function


RECORDS: dict[str, dict[str, Any]] = {
    "AgentConfig": {"name": "", "model": "default", "system_prompt": ""},
    "Event": {"type": "", "session_id": None, "payload": {}, "timestamp": None},
    "Harness": {},
    "Message": {"role": "", "content": "", "name": None, "tool_calls": (), "tool_call_id": None},
    "SessionContext": {
        "session_id": uuid.uuid4(),
        "namespace": "default",
        "messages": (),
        "memory": {},
        "metadata": {},
    },
    "ToolArg": {"name": "", "type": "string", "description": "", "required": False, "enum": ()},
    "ToolCall": {"id": "", "tool_name": "", "arguments": {}},
    "ToolResult": {"tool_name": "", "status": "ok", "output": {}, "error": None},
    "ToolSpec": {"name": "", "description": "", "parameters": (), "timeout_seconds": 10.0},
}
CHOICES = {
    "EventType": "user.message assistant.finished tool.called tool.result"
    " session.started session.finished",
    "Role": "system user assistant tool",
    "ToolResultStatus": "ok error cancelled",
}
STAND_IN_MODULES = re.compile(r"pluggy|pyharness(\.(schema|context|specs|core|plugins(\.\w+)?))?")
STAND_INS: dict[str, Any] = {"HookimplMarker": HookimplMarker}
for title, fields in RECORDS.items():
    STAND_INS[title] = type(title, (Record,), {"defaults": fields})
for title, choices in CHOICES.items():
    members = {choice.upper().replace(".", "_"): choice for choice in choices.split()}
    make_enum: Any = enum.Enum
    STAND_INS[title] = make_enum(title, members, type=str)


class StandInFinder:
    """Last on the import path, so that an installed package wins."""

    def find_spec(self, name: str, *_: Any) -> Any:
        package = name.partition(".")[0]
        installed = package in sys.modules and sys.modules[package].__loader__ is not loader
        if package not in ("pyharness", "pluggy") or installed:
            return None
        if not STAND_IN_MODULES.fullmatch(name):
            raise ImportError(f"{name} needs the {package} package, which is not installed")
        return importlib.machinery.ModuleSpec(name, loader, is_package=True)

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update(STAND_INS)


def harness_type(name: str) -> Any:
    """The class that the plugin itself knows by this name."""
    return getattr(sys.modules.get("pyharness"), name, STAND_INS[name])


loader: Any = StandInFinder()
