"""One conversation with an agent, inside a test."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from .._binary import RunlinesError, RunlinesWarning
from .._results import Conversation
from .._running import INLINE_NAME, Target, finish, playing

# pytest reports the test, and a run with no check would show there as an error.
NO_STEP_SUMMARY = {"GITHUB_STEP_SUMMARY": ""}


class Rehearse:
    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder

    def __call__(
        self, agent: Target, *lines: str, suite: Mapping[str, Any] | None = None, **case: Any
    ) -> Conversation:
        """Says `lines` to `agent`, and fails the test if a check fails.

        `case` has the keys of a scenario, such as `correctness`, `path` and `goal`. `suite` has
        top-level keys, such as `grader`.
        """
        __tracebackhide__ = True
        scenario = {"id": "inline", **({"turns": lines} if lines else {}), **case}
        personas = [{"id": "user", "scenarios": [scenario]}]
        text = {"name": self._name, **(suite or {}), "personas": personas}
        command = ["run", str(Path(INLINE_NAME).absolute())]
        options = {"output_dir": self._folder / "runs", "count": 1}
        # In a folder of its own, so that `latest` stays the user's last run.
        events = playing(command, options, agent, text=text, env=NO_STEP_SUMMARY, cwd=self._folder)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*checks nothing", RunlinesWarning)
            [trial] = finish(events).trials
        if trial.outcome == "fail":
            pytest.fail(trial.explanation)
        # With no check in the case, the test's own assertions decide.
        is_unchecked = not trial.checks and (trial.error or "").startswith("nothing was checked")
        if trial.outcome == "error" and not is_unchecked:
            cause = events._started().host.last_failure if trial.error_source == "target" else None
            raise RunlinesError(trial.explanation) from cause
        if trial.outcome == "pass" and trial.explanation:
            warnings.warn(trial.explanation.partition("\n\n")[0], RunlinesWarning, stacklevel=2)
        return Conversation(trial.messages, trial.trace)


@pytest.fixture
def rehearse(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Rehearse:
    """`rehearse(agent, "Hello", correctness={…})` talks to a function, and gives the talk."""
    return Rehearse(request.node.name, tmp_path_factory.mktemp("runlines"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Before `-m` is applied, so that `-m "not runlines"` leaves out all that calls an agent."""
    for item in items:
        if "rehearse" in getattr(item, "fixturenames", ()):
            item.add_marker("runlines")
