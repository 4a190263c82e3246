"""From a file or an import path to a plugin's name, tools and hooks."""

import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
import types
from typing import Any

from plugin_hooks import HOOKS, MARK, hooks_in
from plugin_tools import Refusal, Tool, is_langchain_tool, tools_of
from prelude import find, is_library

# The user's files that were imported: when each was last changed, and its size.
SOURCES: dict[str, tuple[int, int]] = {}


def import_fresh_sources() -> None:
    """Bytecode is stamped to the second, so it would hide a quick edit of the same length."""
    source_loader: Any = importlib.machinery.SourceFileLoader
    cached = source_loader.get_code

    def get_code(self: Any, name: str) -> Any:
        if is_library(self.path):
            return cached(self, name)
        status = os.stat(self.path)
        SOURCES[os.path.abspath(self.path)] = (status.st_mtime_ns, status.st_size)
        source = self.get_data(self.path)
        if source[:2] in (b"\xff\xfe", b"\xfe\xff"):
            raise Refusal(f"{self.path} is UTF-16, which Python cannot run; save it as UTF-8")
        return self.source_to_code(source, self.path)

    source_loader.get_code = get_code


def import_file(path: str) -> types.ModuleType:
    if not os.path.isfile(path):
        raise Refusal(f"there is no file {path}")
    folder, name = os.path.split(os.path.splitext(os.path.abspath(path))[0])
    # A file called `calendar.py` must not replace the module of that name.
    shadows = name in sys.modules or name in getattr(sys, "stdlib_module_names", ())
    sys.path.insert(len(sys.path) if shadows else 0, folder)
    spec: Any = importlib.util.spec_from_file_location(name + "_plugin" * shadows, path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def is_module(name: str) -> bool:
    try:
        return ":" not in name and importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        return "." not in name


def is_evident_plugin(kind: type) -> bool:
    """`observe` and `build_request` are names that any class may have."""
    hooks = hooks_in(kind)
    marked = any(hasattr(hook, MARK) for hook in hooks.values())
    return marked or "get_tool_specs" in hooks or "pre_tool_execution" in hooks


class Plugin:
    def __init__(self, reference: str, folder: str, given: Any = None) -> None:
        self.name = reference
        self.tools: list[Tool] = []
        self.hooks: dict[str, Any] = {}
        self.warnings: list[str] = []
        path, _, attribute = reference.rpartition(":")
        if given is not None:
            self.add(given, getattr(given, "__name__", attribute))
        elif reference.endswith(".py"):
            self.name = os.path.basename(reference)[:-3]
            self.add_module(import_file(os.path.join(folder, os.path.expanduser(reference))))
        elif path.endswith(".py"):
            module = import_file(os.path.join(folder, os.path.expanduser(path)))
            self.add(getattr(module, attribute), attribute)
        elif is_module(reference):
            self.add_module(importlib.import_module(reference))
        else:
            self.add(find(reference), attribute.rpartition(".")[2])
        for hook in sorted(set(self.hooks) - set(HOOKS)):
            self.warnings.append(f"runlines does not call the hook {hook}")

    def add(self, value: Any, name: str) -> None:
        if isinstance(value, types.ModuleType):
            self.add_module(value)
        elif not is_langchain_tool(value) and hooks_in(value):
            self.add_hooks(value() if isinstance(value, type) else value)
        elif name in HOOKS:
            self.hooks[name] = value
        else:
            self.tools += tools_of(value, name)

    def add_hooks(self, holder: Any) -> None:
        hooks = hooks_in(holder)
        for hook in hooks.keys() & self.hooks.keys():
            raise Refusal(f"there are two {hook} hooks; join them into one")
        self.hooks.update(hooks)
        for attribute in ("name", "PLUGIN_NAME"):
            if isinstance(name := getattr(holder, attribute, None), str):
                self.name = name

    def add_module(self, module: types.ModuleType) -> None:
        members = vars(module)
        self.hooks = hooks_in(module)
        # Tracing libraries have a decorator of this name.
        if "observe" in self.hooks and is_library(inspect.getfile(self.hooks["observe"])):
            del self.hooks["observe"]
        own = [v for v in members.values() if getattr(v, "__module__", None) == module.__name__]
        offered = members.get("__all__") or [
            name
            for name, value in members.items()
            if not name.startswith("_") and name != "main"
            if is_langchain_tool(value) or (is_function(value) and any(value is v for v in own))
        ]
        classes = [value for value in own if isinstance(value, type) and hooks_in(value)]
        classes = [kind for kind in classes if is_evident_plugin(kind) or not offered]
        classes = [kind for kind in dict.fromkeys(classes) if not kind.__subclasses__()]
        if "PLUGIN" in members:
            self.add(members["PLUGIN"], "PLUGIN")
        elif "create_plugin" in members:
            self.add(members["create_plugin"](), "create_plugin()")
        elif len(classes) > 1:
            names = " and ".join(kind.__name__ for kind in classes)
            raise Refusal(f"{names} have hooks; choose with `PLUGIN = {classes[0].__name__}()`")
        elif classes:
            self.add_hooks(classes[0]())
        else:
            for name in offered:
                if members[name] not in self.hooks.values():
                    self.add(members[name], name)
        self.name = members.get("PLUGIN_NAME", self.name)


def is_function(value: Any) -> bool:
    """A decorator such as `functools.cache` leaves an object that only wraps one."""
    return callable(value) and inspect.isfunction(inspect.unwrap(value))
