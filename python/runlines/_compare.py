"""Whether one run is worse than another by more than noise."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ._binary import StrPath, call
from ._running import as_argument
from ._trace import read


@dataclass(frozen=True)
class ChangedCase:
    case: str
    verdict: Literal["worse", "undecided", "better"]


@dataclass(frozen=True)
class Comparison:
    # `None` if no case has a verdict on both sides.
    verdict: Literal["worse", "undecided", "better", "no_change"] | None
    exit_code: int
    # The new pass rate minus the old, and its 95% interval.
    difference: float | None
    interval: tuple[float, float] | None
    detectable_drop: float | None
    changed: tuple[ChangedCase, ...]
    # The document of `compare --format json`.
    report: Mapping[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether the gate passes, and every new trial has a verdict."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok


def compare(baseline: StrPath, candidate: StrPath = "latest") -> Comparison:
    """Each is a `RunResult`, a run's folder, or a baseline file."""
    sides = map(as_argument, (baseline, candidate))
    report = json.loads(call(["compare", "--format=json", *sides]))
    changed = tuple(read(ChangedCase, case) for case in report["changed"])
    interval = report["interval"] and tuple(report["interval"])
    return read(Comparison, report, changed=changed, interval=interval, report=report)
