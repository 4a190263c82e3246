"""Lets the binary call this program's own functions, so that closures and notebooks work.

The binary sends the modules that its worker processes run, and they are run here instead, one
thread for each worker. So a function is treated the same wherever it lives.
"""

from __future__ import annotations

import asyncio
import builtins
import concurrent.futures
import contextlib
import functools
import hmac
import json
import os
import secrets
import socket
import sys
import threading
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ._binary import RunlinesError

# How the binary knows a name as one of ours.
PREFIX = "<python>:"
GREETING_SECONDS = 10

_variables: ContextVar[Mapping[str, str]] = ContextVar("variables", default=os.environ)
_shared_lock = threading.RLock()


@dataclass(frozen=True)
class TrialContext:
    id: str
    case: str
    vars: dict[str, Any]
    scratch: Path | None


def current_trial() -> TrialContext:
    """The trial that the calling agent is answering in."""
    variables = _variables.get()
    if "RUNLINES_TRIAL" not in variables:
        raise RunlinesError("current_trial() was called outside a turn of the agent under test")
    scratch = variables.get("RUNLINES_SCRATCH")
    return TrialContext(
        id=variables["RUNLINES_TRIAL"],
        case=variables["RUNLINES_CASE"],
        vars=json.loads(variables["RUNLINES_VARS"]),
        scratch=Path(scratch) if scratch else None,
    )


@functools.cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """One for the life of the program, since async clients are bound to their first."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="runlines", daemon=True).start()
    return loop


@functools.cache
def _load(sources: tuple[tuple[str, str], ...]) -> dict[str, ModuleType]:
    """The modules import each other without entering `sys.modules`, which is the user's."""
    modules: dict[str, ModuleType] = {}

    def import_(name: str, *rest: Any) -> ModuleType:
        return modules.get(name) or __import__(name, *rest)

    for name, source in sources:
        module = ModuleType(name)
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": import_}
        exec(compile(source, f"<{name}>", "exec"), vars(module))
        modules[name] = module
    return modules


class Host:
    """Serves `objects` on loopback, to whoever has the token that only the binary is given."""

    def __init__(self, objects: Mapping[str, Any], loop: asyncio.AbstractEventLoop | None) -> None:
        self.objects, self.variables = objects, {}
        self.last_failure: BaseException | None = None
        self._is_closed = False
        if not objects:
            return
        with _shared_lock:
            self.loop = loop or _background_loop()
        self._token = secrets.token_hex(32)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self._address = self._listener.getsockname()
        script = str(Path(__file__).with_name("_relay.py"))
        relay = [sys.executable, "-I", "-S", script, str(self._address[1])]
        self.variables = {"RUNLINES_RELAY": json.dumps(relay), "RUNLINES_RELAY_TOKEN": self._token}
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        if self.objects:
            # Closing a socket does not wake the thread that waits on it.
            with contextlib.suppress(OSError):
                socket.create_connection(self._address, GREETING_SECONDS).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._is_closed:
                connection, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        requests, replies = connection.makefile("rb"), connection.makefile("wb")
        # The binary hangs up on a call that is late.
        hung_up = contextlib.suppress(OSError, concurrent.futures.CancelledError)
        with hung_up, connection, requests, replies:
            connection.settimeout(GREETING_SECONDS)
            if not hmac.compare_digest(requests.read(len(self._token)), self._token.encode()):
                return
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not (line := requests.readline()):
                return
            first = json.loads(line)
            with _shared_lock:
                modules = _load(tuple(map(tuple, first["params"]["modules"])))
            worker = list(modules.values())[-1]
            channel = modules["prelude"].Channel(requests, replies)
            worker.hosted(channel, first, Home(self, connection))


class Home:
    """What a worker asks of the place where it runs."""

    # `sys.exit()` and `pytest.fail()` end the turn, as any exception does.
    failures = BaseException

    def __init__(self, host: Host, connection: socket.socket) -> None:
        self.host, self.loop, self.connection = host, host.loop, connection
        self.variables: dict[str, str] = {}

    def find(self, name: str) -> Any:
        return self.host.objects[name]

    def set_variables(self, variables: dict[str, str]) -> None:
        self.variables = {**self.variables, **variables}
        _variables.set(self.variables)

    def note_failure(self, error: BaseException) -> None:
        self.host.last_failure = error

    def finish(self, awaitable: Any) -> Any:
        async def outcome() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except SystemExit as error:  # It would end the user's loop.
                return None, error

        future = asyncio.run_coroutine_threadsafe(outcome(), self.loop)
        while not concurrent.futures.wait([future], timeout=0.1).done:
            if self._has_hung_up():
                future.cancel()
                break
        result, error = future.result()
        if error:
            raise error
        return result

    def _has_hung_up(self) -> bool:
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self.connection.setblocking(True)
