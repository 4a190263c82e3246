"""Measures how many planted bugs `runlines explore` finds, and in how many trials.

Each agent in explore_agents/ starts from its own passing cases, with no model. A bug counts as
found if the shortest conversation of a confirmed finding shows it.
"""

import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure

AGENTS = Path(__file__).resolve().parent / "explore_agents"
TUNED = ["shop", "bank", "pharmacy", "airline"]
KEPT_ASIDE = ["helpdesk", "hotel"]
TRIALS = 300


@dataclass
class Search:
    """The trial of the finding that shows each bug that was found."""

    found: dict[str, int]
    findings: int
    messages: int


def runlines(binary: Path, agent: str, flags: list[str], bugs: str = "all") -> dict[str, Any]:
    """Each command has a new folder, so that no search goes on from another's conversations."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("common.py", f"{agent}.py", f"{agent}.yaml"):
            shutil.copy(AGENTS / name, folder)
        done = subprocess.run(
            [binary, *flags, f"{agent}.yaml", "--format=json", "-w1"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "BUGS": bugs},
            capture_output=True,
            text=True,
        )
    if not done.stdout:
        sys.exit(done.stderr)
    return {**json.loads(done.stdout), "exit": done.returncode}


def search(binary: Path, agent: str, seed: int, flags: list[str], bugs: str = "all") -> Search:
    result = runlines(binary, agent, ["explore", f"--seed={seed}", *flags], bugs)
    if bugs == "none" and result["exit"] not in (0, 1):
        sys.exit(f"the fixed {agent} has no verdict: {result}")
    module = importlib.import_module(agent)
    found: dict[str, int] = {}
    for finding in result["findings"]:
        for bug in module.bugs_in(finding["messages"]):
            if module.BUGS[bug] == finding["rule"]:
                found.setdefault(bug, finding["trial"])
    return Search(found, len(result["findings"]), result["messages"])


def share(searches: list[Search], bugs: int, trials: int) -> float:
    """The median over seeds of the share of bugs that were found by that trial."""
    return statistics.median(
        sum(t <= trials for t in one.found.values()) / bugs for one in searches
    )


def joined(of_agents: list[list[Search]]) -> list[Search]:
    """For each seed, the searches of several agents as one."""
    return [
        Search(
            {f"{n}.{bug}": t for n, one in enumerate(row) for bug, t in one.found.items()},
            sum(one.findings for one in row),
            sum(one.messages for one in row),
        )
        for row in zip(*of_agents, strict=True)
    ]


def own_cost(binary: Path) -> None:
    """The CPU of the agent's Python worker is in the figure too."""
    runs = []
    for trials in (1_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(AGENTS, folder, dirs_exist_ok=True)
            command = [binary, "explore", "shop.yaml", "--seed=1", f"--max-trials={trials}", "-w1"]
            runs.append(measure.measure([str(word) for word in command], Path(folder), BUGS="none"))
        print(
            f"{trials} trials: {runs[-1].cpu_seconds:.1f} s CPU, {runs[-1].peak_megabytes:.0f} MB"
        )
    small, large = runs
    cpu, memory = large.cpu_seconds / small.cpu_seconds, large.peak_megabytes / small.peak_megabytes
    print(f"ten times the trials: {cpu:.1f} times the CPU, {memory:.2f} times the memory")


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--agents", nargs="+", default=TUNED + KEPT_ASIDE)
    parser.add_argument("--cost", action="store_true", help="measure its own CPU and memory")
    options = parser.parse_args()
    binary = measure.binaries(options.bin) / "runlines"
    if options.cost:
        return own_cost(binary)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(AGENTS))

    def of_all_seeds(agent: str, flags: list[str], bugs: str = "all") -> list[Search]:
        with ThreadPoolExecutor(2) as pool:
            seeds = range(1, options.seeds + 1)
            return list(pool.map(lambda seed: search(binary, agent, seed, flags, bugs), seeds))

    def print_row(name: str, bugs: int, guided: list[Search], unguided: list[Search]) -> None:
        theirs = share(unguided, bugs, TRIALS)
        equal = next((t for t in range(TRIALS + 1) if share(guided, bugs, t) >= theirs), None)
        messages = [statistics.median(one.messages for one in side) for side in (guided, unguided)]
        findings = statistics.median(one.findings for one in guided)
        print(
            f"{name}: {bugs} bugs; explore {share(guided, bugs, TRIALS):.0%} "
            f"in {findings} findings, unguided {theirs:.0%}; "
            f"explore has that share at trial {equal}; "
            f"messages {messages[0]:.0f} and {messages[1]:.0f}",
            flush=True,
        )

    rows = {}
    for agent in options.agents:
        bugs = len(importlib.import_module(agent).BUGS)
        rows[agent] = (bugs, of_all_seeds(agent, []), of_all_seeds(agent, ["--unguided"]))
        print_row(agent, *rows[agent])
        cases = len(runlines(binary, agent, ["run", "--dry-run"])["cases"])
        repeats = runlines(binary, agent, ["run", f"--runs={-(-TRIALS // cases)}"])
        twin = sum(one.findings for one in of_all_seeds(agent, [], bugs="none"))
        print(f"  plain repeats exit with {repeats['exit']}; findings in the fixed twin: {twin}")
    for name, agents in [("tuned", TUNED), ("kept aside", KEPT_ASIDE), ("all", list(rows))]:
        if chosen := [rows[agent] for agent in agents if agent in rows]:
            counts, guided, unguided = zip(*chosen, strict=True)
            print_row(name, sum(counts), joined(list(guided)), joined(list(unguided)))


if __name__ == "__main__":
    main()
