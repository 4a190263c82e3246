"""A run that is watched as it plays."""

from __future__ import annotations

import asyncio
import collections
import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import Callable

from ._binary import RunlinesError
from ._events import Event, EventReader
from ._process import Process
from ._results import RunResult

Start = Callable[["asyncio.AbstractEventLoop | None"], Process]


class RunStream:
    """Use it in `with` or `async with`, and iterate over it for the events.

    Leaving the block early stops the run. The calls in flight finish, and it can be resumed.
    """

    def __init__(self, start: Start) -> None:
        self._start, self._reader = start, EventReader()
        self._process: Process | None = None

    @property
    def result(self) -> RunResult:
        """Known once the events have ended, or the block was left."""
        if self._reader.result is None:
            raise RunlinesError("the run has no result: it has not ended, or could not be played")
        return self._reader.result

    def __enter__(self) -> RunStream:
        self._process = self._start(None)
        return self

    async def __aenter__(self) -> RunStream:
        self._process = self._start(asyncio.get_running_loop())
        return self

    def __iter__(self) -> Iterator[Event]:
        yield from filter(None, map(self._reader.take, self._started()))
        self._end()

    async def __aiter__(self) -> AsyncIterator[Event]:
        async for line in self._started():
            if event := self._reader.take(line):
                yield event
        self._end()

    def __exit__(self, *_: object) -> None:
        with self._stopping() as process:
            collections.deque(map(self._reader.take, process), maxlen=0)

    async def __aexit__(self, *_: object) -> None:
        with self._stopping() as process:
            async for line in process:
                self._reader.take(line)

    @contextlib.contextmanager
    def _stopping(self) -> Iterator[Process]:
        process = self._started()
        process.stop()
        try:
            yield process
        finally:
            # It is still there only after a second Ctrl-C or cancellation.
            process.stop()

    def _started(self) -> Process:
        if self._process is None:
            raise RunlinesError("write `with runlines.stream(…) as events:`, or `async with`")
        return self._process

    def _end(self) -> None:
        process = self._started()
        if self._reader.result is None:
            raise process.failure()
        process.pass_on_warnings()
