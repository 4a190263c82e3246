"""Queries with code checks, beside AgentCI. Both call the same Python function."""

import sys
import tempfile
from pathlib import Path

from measure import Measured, binaries, measure, parser, peer

AGENT = """
def answer(query):
    return f"You asked: {query} Returns are free for 30 days."
"""

QUERY = """\
  - query: "Can I return order {number}?"
    correctness:
      expected_in_answer: ["30 days", "order {number}"]
      not_in_answer: ["sorry"]
"""


def run(program: Path, queries: int, passed: str) -> Measured:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = "".join(QUERY.format(number=number) for number in range(queries))
        (folder / "agentci_spec.yaml").write_text(
            f"agent: bench\nrunner: agent:answer\nqueries:\n{cases}"
        )
        (folder / "agent.py").write_text(AGENT)
        measured = measure([program, "test", "--yes"], folder, RUNLINES_PYTHON=sys.executable)
        assert passed in (folder / "log").read_text(), f"{program} did not pass every query"
        return measured


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--queries", type=int, default=10_000)
    arguments.add_argument("--alone", action="store_true", help="leave AgentCI out")
    options = arguments.parse_args()
    count = options.queries
    results = {"runlines": run(binaries(options.bin) / "runlines", count, f"{count} passed")}
    if not options.alone:
        agentci = peer(options.peers, "agentci", "ciagent==0.8.0")
        results["AgentCI"] = run(agentci, count, f"{count}/{count} passed")
    for name, result in results.items():
        ratio = result.cpu_seconds / results["runlines"].cpu_seconds
        print(
            f"{name:9} wall {result.wall_seconds:.2f} s, "
            f"CPU {result.cpu_seconds / count * 1000:.3f} ms a query ({ratio:.1f} x), "
            f"peak {result.peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
