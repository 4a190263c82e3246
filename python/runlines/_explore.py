"""A search for conversations that break a suite's rules."""

from __future__ import annotations

import collections
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._binary import StrPath, flags
from ._process import Process
from ._running import (
    INLINE_NAME,
    TARGET_NAME,
    Pace,
    Suite,
    Target,
    as_argument,
    as_yaml,
    known,
    taking_messages,
)
from ._trace import read

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ExploreOptions(Pace, total=False):
    max_trials: int | None
    seed: int | None
    no_tester: bool
    yes: bool
    output_dir: StrPath | None


@dataclass(frozen=True)
class Finding:
    id: str
    rule: str
    # The trial of the search that first showed it.
    trial: int
    # What the check found.
    message: str
    # The user's messages, and the agent's reply to each.
    messages: list[str]
    replies: list[str]
    # In how many of `replays` fresh repeats the rule broke.
    reproduced: int
    replays: int


@dataclass(frozen=True)
class RuleCoverage:
    rule: str
    reached: int
    broke: int
    undecided: int


@dataclass(frozen=True)
class Exploration:
    exit_code: int
    seed: int
    trials: int
    findings: tuple[Finding, ...]
    coverage: tuple[RuleCoverage, ...] = field(repr=False)
    # The document of `explore --format json`.
    report: Mapping[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether the search finished, reached a rule, and has no finding."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok


def explore(
    suite: Suite = None,
    *,
    target: Target | None = None,
    from_runs: Sequence[StrPath] = (),
    **options: Unpack[ExploreOptions],
) -> Exploration:
    """`suite` and `target` are as for `run`, and `from_runs` is the flag `--from`."""
    hosted = {} if target is None else {TARGET_NAME: taking_messages(target)}
    text, file = (as_yaml(suite), INLINE_NAME) if isinstance(suite, Mapping) else (None, suite)
    given = flags(
        {"from": [as_argument(run) for run in from_runs], **known(options, ExploreOptions)}
    )
    arguments = ["explore", "--from-python", *given, *([as_argument(file)] if file else [])]
    request = json.dumps({"function": next(iter(hosted), None), "text": text})
    process = Process(arguments, request, hosted=hosted, loop=None)
    try:
        reports = list(process)
    except KeyboardInterrupt:
        # The calls in flight finish, so that the search can be resumed.
        process.stop()
        collections.deque(process, maxlen=0)
        raise
    if not reports:
        raise process.failure()
    process.pass_on_warnings()
    report = reports[0]
    return read(
        Exploration,
        report,
        exit_code=process.exit_code,
        findings=tuple(read(Finding, finding) for finding in report["findings"]),
        coverage=tuple(read(RuleCoverage, rule) for rule in report["coverage"]),
        report=report,
    )
