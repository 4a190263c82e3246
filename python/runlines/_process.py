"""A running binary whose output is JSON lines."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any

from ._binary import RunlinesError, StrPath, environment, failure, find_binary, pass_on_warnings
from ._host import Host


class Process:
    """Starts at once. Give the `loop` in which it will be awaited, if it will be."""

    def __init__(
        self,
        arguments: Sequence[str],
        request: str,
        *,
        hosted: Mapping[str, Any],
        loop: asyncio.AbstractEventLoop | None,
        env: Mapping[str, str] | None = None,
        cwd: StrPath | None = None,
    ) -> None:
        command, given = [find_binary(), *arguments], request.encode()
        self.host = Host(hosted, loop)
        self._loop, self._arrival = loop, asyncio.Event() if loop else None
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._log, self._has_ended, self._was_asked_to_stop = "", False, False
        log = tempfile.TemporaryFile()
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=cwd,
                env=environment({**(env or {}), **self.host.variables, "NO_COLOR": "1"}),
                # Ctrl-C reaches it once, through `stop`: a second would drop the calls in flight.
                start_new_session=True,
            )
        except OSError as error:
            log.close()
            self.host.close()
            raise RunlinesError(f"cannot start {command[0]}: {error}") from None
        threading.Thread(target=self._attend, args=(given, log), daemon=True).start()

    def _attend(self, request: bytes, log: Any) -> None:
        child: Any = self._child
        with child, log:
            with contextlib.suppress(OSError), child.stdin:
                child.stdin.write(request)
            for line in child.stdout:
                if line.endswith(b"\n"):
                    self._deliver(line)
            child.wait()
            log.seek(0)
            self._log = log.read().decode(errors="replace")
        self.host.close()
        self._deliver(None)

    def _deliver(self, line: bytes | None) -> None:
        self._lines.put(line)
        if self._loop and self._arrival:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._arrival.set)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        while not self._has_ended:
            if (line := self._lines.get()) is None:
                self._has_ended = True
            else:
                yield json.loads(line)

    async def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        assert self._arrival, "it was not started in a loop"
        while not self._has_ended:
            if self._lines.empty():
                self._arrival.clear()
                await self._arrival.wait()
            elif (line := self._lines.get()) is None:
                self._has_ended = True
            else:
                yield json.loads(line)

    def stop(self) -> None:
        """Lets the calls in flight finish. A second time, it does not wait for them."""
        if self._was_asked_to_stop or os.name == "nt":
            self._child.kill()
        else:
            self._child.send_signal(signal.SIGINT)
        self._was_asked_to_stop = True

    @property
    def exit_code(self) -> int:
        """Known once its lines have ended."""
        return self._child.returncode

    def failure(self) -> RunlinesError:
        return failure(self._log, self._child.returncode)

    def pass_on_warnings(self) -> None:
        pass_on_warnings(self._log)
