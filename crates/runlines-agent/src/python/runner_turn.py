"""What frameworks and clients tell of one call of the function under test."""

from __future__ import annotations

import json
import sys
from contextvars import ContextVar
from typing import Any, Callable

from prelude import plain

MAX_VALUE_CHARS = 1 << 20
# Leaves room in the answer's line, which may have 32 MiB.
MAX_TURN_CHARS = 4 << 20


class Turn:
    def __init__(self, routes: list[list[str]]) -> None:
        # Each provider's address, and the proxy's that stands for it.
        self.routes = routes
        self.spans: list[dict[str, Any]] = []
        self.tool_calls: list[dict[str, Any]] = []
        self.llm_calls: list[dict[str, Any]] = []
        self.replies: list[dict[str, Any]] = []
        self.saw_tools = self.has_gaps = False
        self.watchers: dict[str, Any] = {}
        self.room = MAX_TURN_CHARS

    def add_span(self, kind: str, name: Any, parent: Any, **fields: Any) -> dict[str, Any]:
        span = {"kind": kind, "name": str(name), "parent_span_id": parent, **fields}
        self.spans.append(span)
        return span

    def snapshot(self, value: Any) -> Any:
        """The value as it is now. One that is too large or circular is left out."""
        try:
            text = json.dumps(value, default=plain, skipkeys=True)
        except Exception:
            return None
        if len(text) > min(MAX_VALUE_CHARS, self.room):
            return None
        self.room -= len(text)
        return json.loads(text)

    def add_reply(self, text: Any, blocks: Any, **fields: Any) -> None:
        """A model's reply. Blocks that do not fit in the answer's line count as unread."""
        kept = [self.snapshot(block) or {"type": "too large"} for block in blocks]
        self.replies.append({"text": str(text or ""), "blocks": kept, **fields})

    def answer(self, text: str) -> dict[str, Any]:
        seen = self.watched(text)
        was_watched = self.spans or self.tool_calls or self.has_gaps
        return {"watched": seen} if was_watched else {"text": text}

    def watched(self, text: str) -> dict[str, Any]:
        while self.watchers:
            self.watchers.popitem()[1].finish()
        work = {"tool_calls": self.tool_calls, "llm_calls": self.llm_calls}
        seen = {"replies": self.replies, "saw_tools": self.saw_tools, "has_gaps": self.has_gaps}
        return {"text": text, "spans": self.spans, "work": work, **seen}


class Turns:
    """The calls under way in this process."""

    def __init__(self) -> None:
        self.of_context: ContextVar[Turn | None] = ContextVar("turn", default=None)
        self.open: set[Turn] = set()
        # Whether the process is the user's own program, and so does other things too.
        self.is_shared = False

    def current(self) -> Turn | None:
        turn, candidates = self.of_context.get(), list(self.open)
        if not self.is_shared:
            return candidates[0] if candidates else None
        if turn in candidates:
            return turn
        # A thread or task that does not carry its turn's context could be working for any.
        for candidate in candidates:
            candidate.has_gaps = True
        return None

    def through_proxy(self, url: str) -> str | None:
        """The capture proxy's URL for a call to a provider, if the call belongs to a turn."""
        routes = (route for turn in list(self.open) for route in turn.routes)
        # The OpenAI Agents SDK uploads traces from a thread of its own. That is no turn's work.
        if url.endswith("/traces/ingest") or not any(url.startswith(to + "/") for to, _ in routes):
            return None
        turn = self.current()
        for upstream, proxy in turn.routes if turn and not has_proxy_in_the_way() else ():
            if url.startswith(upstream + "/"):
                return proxy + url[len(upstream) :]
        return None


def has_proxy_in_the_way() -> bool:
    """A client would hand a request for the loopback address, key and all, to this proxy."""
    import urllib.request

    proxies = urllib.request.getproxies()
    return bool(proxies.keys() & {"http", "all"}) and "127.0.0.1" not in proxies.get("no", "")


class ImportWatcher:
    """Runs a function once a module is imported, which an agent may put off until it is called."""

    def __init__(self) -> None:
        self.known: set[str] = set()
        self.waiting: dict[str, Callable[[Any], None]] = {}

    def when_imported(self, name: str, then: Callable[[Any], None]) -> None:
        if name in self.known:
            return
        self.known.add(name)
        if name in sys.modules:
            __import__(name)
            return then(sys.modules[name])
        self.waiting[name] = then
        finders: list[Any] = sys.meta_path
        if self not in finders:
            finders.insert(0, self)

    def find_spec(self, name: str, *place: Any) -> Any:
        if name not in self.waiting:
            return None
        others: list[Any] = [f for f in sys.meta_path if hasattr(f, "find_spec")]
        found = (finder.find_spec(name, *place) for finder in others if finder is not self)
        spec = next(filter(None, found), None)
        if spec and hasattr(spec.loader, "exec_module"):
            spec.loader = NoticingLoader(spec.loader, self.waiting[name])
        return spec


class NoticingLoader:
    def __init__(self, loader: Any, then: Callable[[Any], None]) -> None:
        self.loader, self.then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.then(module)


TURNS, IMPORTS = Turns(), ImportWatcher()


def watch(watchers: list[list[str]]) -> None:
    """Each is a module's name, and source that is compiled only if that module is used."""

    def installer(name: str, source: str) -> Callable[[Any], None]:
        def install(module: Any) -> None:
            names: dict[str, Any] = {"__name__": f"watch_{name}"}
            exec(compile(source, f"<watch {name}>", "exec"), names)
            names["install"](module, TURNS)

        return install

    for name, source in watchers:
        IMPORTS.when_imported(name, installer(name, source))
