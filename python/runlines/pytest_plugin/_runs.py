"""The runs that one pytest process starts, and the waiting for a case's result."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, TypedDict

from .._events import CaseFinished
from .._running import playing
from .._stream import RunStream
from ._board import Board


class Verdict(TypedDict):
    status: str
    explanation: str


class SuiteRun(threading.Thread):
    """Plays some cases of a file at once, and posts each verdict as it comes."""

    def __init__(self, board: Board, key: str, events: RunStream, owed: int) -> None:
        super().__init__(daemon=True)
        self.board, self.key, self.events, self.owed = board, key, events, owed
        self.has_begun = threading.Event()

    def run(self) -> None:
        trouble = "the run has no case of this name; did the file change?"
        try:
            with self.events as events:
                self.has_begun.set()
                for event in events:
                    if isinstance(event, CaseFinished):
                        self.owed -= 1
                        verdict = Verdict(
                            status=event.case.status, explanation=event.case.explanation
                        )
                        self.board.post("verdict", self.key, event.case.id, value=verdict)
            result = events.result
            self.board.post("summary", self.key, value=[str(result.run_dir), *result.caveats])
        except Exception as error:
            trouble = str(error)
        finally:
            self.has_begun.set()
            self.board.post("ended", self.key, value=trouble)

    def stop(self) -> None:
        self.has_begun.wait()
        if self.owed > 0 and self.is_alive():
            self.events._started().stop()


class Runs:
    def __init__(
        self, board: Board, worker: str, options: Mapping[str, Any], env: Mapping[str, str]
    ) -> None:
        self.board, self.worker, self.options, self.env = board, worker, options, env
        # A worker on another machine has a board to itself.
        self.shares = True
        self._started: list[SuiteRun] = []
        self._asked: set[tuple[Path, str]] = set()

    def verdict(self, file: Path, case: str, selected: Callable[[], Sequence[str]]) -> Verdict:
        # A test that is run again, as by pytest-rerunfailures, gets new trials.
        is_alone = (file, case) in self._asked or not self.shares
        self._asked.add((file, case))
        key = uuid.uuid4().hex if is_alone else str(file)
        if self.board.claim(key):
            self._start(key, file, [case] if is_alone else sorted({case, *selected()}))
        while True:
            owner = self.board.read("owner", key)
            ended = self.board.read("ended", key) or (owner and self.board.read("crash", owner))
            verdict: Verdict | None = self.board.read("verdict", key, case)
            if verdict or ended:
                return verdict or Verdict(status="incomplete", explanation=ended)
            self.board.pause()

    def _start(self, key: str, file: Path, cases: Sequence[str]) -> None:
        self.board.post("owner", key, value=self.worker)
        events = playing(["run", str(file)], self.options, None, only=cases, env=self.env)
        self._started.append(SuiteRun(self.board, key, events, len(cases)))
        self._started[-1].start()

    def close(self) -> None:
        """Stops what no test waits for any more, as after `-x`."""
        self.board.remove("busy", self.worker)
        try:
            while any(run.is_alive() for run in self._started) and self.board.all("busy"):
                self.board.pause()
            for run in self._started:
                run.stop()
            for run in self._started:
                run.join()
        except KeyboardInterrupt:
            for run in self._started:
                run.stop()
            raise
