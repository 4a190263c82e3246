"""The conversations that the benchmarks play, as a suite that agent-convo reads too."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from measure import Measured, measure, server_counts

OPENING = "How much is a bike?"
# Like a real key, so that all stored text is searched for it.
KEY = "sk-bench-7Qm2Xv9LpR4tZc8NwB1yHd6KfJ3sGa5UeT0oWi"
CRITERION = "the agent names a price"


@dataclass
class Workload:
    conversations: int
    parallelism: int
    replies: int = 4

    @property
    def calls_each(self) -> int:
        """The target and the observer for each reply, the tester between, the grader once."""
        return 3 * self.replies

    @property
    def calls(self) -> int:
        return self.conversations * self.calls_each

    def ideal_seconds(self, seconds_a_call: float) -> float:
        return math.ceil(self.conversations / self.parallelism) * self.calls_each * seconds_a_call

    def suite(self, url: str) -> str:
        endpoint = {"base_url": url, "api_key_env": "BENCH_KEY", "system_prompt": "Be brief."}
        roles = ("target", "tester", "observer", "grader")
        scenario = {
            "id": "price",
            "goal": "Learn what a bike costs for a weekend.",
            "opening_message": OPENING,
            "max_turns": 2 * self.replies,
            "grades": {"pass": [CRITERION]},
        }
        return json.dumps(
            {
                "name": "bench",
                **{role: {"model": role, **endpoint} for role in roles},
                "personas": [{"id": "tourist", "name": "A tourist", "scenarios": [scenario]}],
                "run": {"count": self.conversations, "parallelism": self.parallelism},
            }
        )

    def play(self, command: list[str | Path], folder: Path, url: str) -> Measured:
        """`command` is a `run` of runlines or agent-convo. All must be graded, and paid once."""
        (folder / "suite.yaml").write_text(self.suite(url))
        measured = measure([*command, "suite.yaml"], folder, BENCH_KEY=KEY)
        graded = sum(1 for _ in folder.glob("runs/*/conversations/*/grade.json"))
        answered = server_counts(url)["answered"]
        assert (graded, answered) == (self.conversations, self.calls), (command, graded, answered)
        return measured
