"""The plugin's options, and its part in a session with or without xdist."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import pytest

from ._board import Board
from ._runs import Runs

SUITE_FILES = [
    f"{stem}.{ending}"
    for stem in ("runlines", "*.runlines", "agentci_spec", "ciagent_spec")
    for ending in ("yaml", "yml")
]
FLAGS: dict[str, dict[str, Any]] = {
    "count": {"metavar": "N", "help": "trials of each case"},
    "parallelism": {"metavar": "N", "help": "trials of a suite at once"},
    "max_cost": {"metavar": "DOLLARS", "help": "the budget of each suite"},
    "max_calls": {"metavar": "N", "help": "the most model calls of each suite"},
    "replay": {"metavar": "RUN", "help": "serve every model reply from this run"},
    "mock": {"action": "store_true", "help": "make up answers from the checks"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("runlines", "runlines suite files")
    for name, settings in FLAGS.items():
        group.addoption("--runlines-" + name.replace("_", "-"), **settings)
    parser.addini("runlines_files", "names of suite files", type="args", default=SUITE_FILES)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "runlines: a case of a suite, or a test that uses rehearse")
    config.pluginmanager.register(SessionHooks(config), SessionHooks.NAME)


def options_of(config: pytest.Config) -> dict[str, Any]:
    return {name: config.getoption(f"runlines_{name}") for name in FLAGS}


def runs_of(config: pytest.Config) -> Runs:
    hooks: Any = config.pluginmanager.get_plugin(SessionHooks.NAME)
    runs: Runs = hooks.open()
    return runs


class SessionHooks:
    NAME = "runlines-session"

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.runs: Runs | None = None

    def open(self) -> Runs:
        """Not before it is needed: the plugin is loaded in sessions that have no suite, too."""
        if self.runs is None:
            given = getattr(self.config, "workerinput", {})
            folder = given.get("runlines_board", "")
            is_reachable = os.path.isdir(folder)
            if not is_reachable:
                folder = tempfile.mkdtemp(prefix="runlines-")
                self.config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
            # Runners are imported in other processes, which do not have pytest's `sys.path`.
            paths = [*map(str, self.config.getini("pythonpath")), os.environ.get("PYTHONPATH")]
            env = {"PYTHONPATH": os.pathsep.join(filter(None, paths))} if any(paths) else {}
            worker = given.get("workerid", "main")
            self.runs = Runs(Board(Path(folder)), worker, options_of(self.config), env)
            self.runs.shares = is_reachable or not given
        return self.runs

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        board = self.open().board
        node.workerinput["runlines_board"] = str(board.folder)
        board.post("busy", node.workerinput["workerid"])

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        board, worker = self.open().board, node.workerinput["workerid"]
        board.remove("busy", worker)
        board.post("crash", worker, value=f"worker {worker}, which was running this suite, is gone")

    def pytest_sessionfinish(self) -> None:
        if self.runs or hasattr(self.config, "workerinput"):
            self.open().close()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for run_dir, *caveats in sorted(self.runs.board.all("summary") if self.runs else []):
            terminalreporter.write_line(f"runlines: {run_dir}")
            for caveat in caveats:
                terminalreporter.write_line(caveat, yellow=True)
