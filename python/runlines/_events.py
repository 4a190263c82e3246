"""What happens in a run, from the lines of `--format ndjson`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Union

from ._results import Case, RunResult, Trial, result_of, trial_of
from ._trace import read


@dataclass(frozen=True)
class RunStarted:
    run_dir: Path
    trials: int


@dataclass(frozen=True)
class TrialStarted:
    id: str
    case: str


@dataclass(frozen=True)
class MessageSaid:
    id: str
    case: str
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class TrialFinished:
    trial: Trial


@dataclass(frozen=True)
class CaseFinished:
    case: Case


Event = Union[RunStarted, TrialStarted, MessageSaid, TrialFinished, CaseFinished]


class EventReader:
    """Types each event, and gathers trials into cases and cases into the result."""

    def __init__(self) -> None:
        self.result: RunResult | None = None
        self.cases: dict[str, Case] = {}
        self._trials: dict[str, list[Trial]] = {}

    def take(self, event: Mapping[str, Any]) -> Event | None:
        kind = event["type"]
        if kind == "run_started":
            return RunStarted(Path(event["run_dir"]), event["trials"])
        if kind == "trial_started":
            return read(TrialStarted, event)
        if kind == "message":
            return read(MessageSaid, event)
        if kind == "trial_finished":
            trial = trial_of(event)
            self._trials.setdefault(trial.case, []).append(trial)
            return TrialFinished(trial)
        if kind == "case_finished":
            name = event["case"]
            trials = tuple(sorted(self._trials.pop(name), key=lambda trial: trial.repetition))
            self.cases[name] = read(Case, event, id=name, tags=tuple(event["tags"]), trials=trials)
            return CaseFinished(self.cases[name])
        if kind == "run_finished":
            self.result = result_of(event["report"], self.cases)
        return None
