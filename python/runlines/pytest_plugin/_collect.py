"""A suite file as one test for each case."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .._binary import RunlinesError, RunlinesWarning
from .._running import CaseInfo, describe
from ._runs import Verdict
from ._session import options_of, runs_of

HAS_CASES = re.compile(r"^\W?(queries|personas|scenarios)\W?:", re.MULTILINE)
# A tag must not change how its test is run.
ACTIVE_MARKS = {"skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"}
ACTIVE_MARKS |= {"timeout", "flaky", "asyncio", "anyio", "xdist_group"}


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
    is_suite = any(map(file_path.match, parent.config.getini("runlines_files"))) or (
        file_path.suffix in (".yaml", ".yml")
        and parent.session.isinitpath(file_path)
        and HAS_CASES.search(file_path.read_text("utf-8", errors="replace"))
    )
    return SuiteFile.from_parent(parent, path=file_path) if is_suite else None


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[CaseItem]:
        try:
            cases = describe(self.path, {"mock": options_of(self.config)["mock"]}).cases
        except RunlinesError as error:
            raise self.CollectError(str(error)) from None
        tags = {tag for case in cases for tag in case.tags}
        marks = {tag: re.sub(r"[^\w-]", "_", tag).lstrip("_") for tag in tags}
        marks = {tag: mark for tag, mark in marks.items() if mark and mark not in ACTIVE_MARKS}
        for mark in sorted(set(marks.values())):
            self.config.addinivalue_line("markers", f"{mark}: a tag in a runlines suite")
        for case in cases:
            item = CaseItem.from_parent(self, name=case.id.replace("::", ":"), case=case)
            for mark in ["runlines", *(marks[tag] for tag in case.tags if tag in marks)]:
                item.add_marker(mark)
            yield item


class CaseItem(pytest.Item):
    def __init__(self, *, case: CaseInfo, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.verdict: Verdict

    def setup(self) -> None:
        """The waiting is done here, since what goes wrong in setup is an error, not a failure."""
        self.verdict = runs_of(self.config).verdict(self.path, self.case.id, self._selected)
        if self.verdict["status"] == "incomplete":
            pytest.fail(self.verdict["explanation"], pytrace=False)

    def runtest(self) -> None:
        status, explanation = self.verdict["status"], self.verdict["explanation"]
        if status != "passed":
            pytest.fail(explanation, pytrace=False)
        # A case with repeats that all passed has its score and nothing else.
        if "\n" in explanation:
            self.warn(RunlinesWarning(explanation.partition("\n\n")[0]))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self.case.line or 1) - 1, self.name

    def _selected(self) -> list[str]:
        items = (item for item in self.session.items if isinstance(item, CaseItem))
        return [item.case.id for item in items if item.path == self.path and not is_skipped(item)]


def is_skipped(item: pytest.Item) -> bool:
    """Whether it is sure to be, so that its case need not be paid for."""
    conditions = (condition for mark in item.iter_markers("skipif") for condition in mark.args)
    return bool(item.get_closest_marker("skip")) or any(each is True for each in conditions)
