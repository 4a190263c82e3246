"""Simulated conversations against a loopback model, beside agent-convo."""

import json
import math
import tempfile
from pathlib import Path

from measure import Measured, binaries, measure, model_server, parser, peer, server_counts

# Four replies of the target and of the observer, three of the tester, and the grader's.
CALLS_EACH = 12
DELAY_SECONDS = 0.2


def suite(url: str, conversations: int, parallelism: int) -> str:
    def role(name: str) -> dict[str, str]:
        return {
            "model": name,
            "base_url": url,
            "api_key_env": "BENCH_KEY",
            "system_prompt": "Be brief.",
        }

    scenario = {
        "id": "price",
        "goal": "Learn what a bike costs for a weekend.",
        "opening_message": "How much is a bike?",
        "max_turns": 8,
        "grades": {"pass": ["the agent names a price"]},
    }
    return json.dumps(
        {
            "name": "bench",
            **{name: role(name) for name in ("target", "tester", "observer", "grader")},
            "personas": [{"id": "tourist", "name": "A tourist", "scenarios": [scenario]}],
            "run": {"count": conversations, "parallelism": parallelism},
        }
    )


def run(
    program: Path, built: Path, size: tuple[int, int], server: list[str], flags: list[str]
) -> Measured:
    with tempfile.TemporaryDirectory() as name, model_server(built, *server) as url:
        folder = Path(name)
        (folder / "suite.yaml").write_text(suite(url, *size))
        measured = measure([program, "run", "suite.yaml", *flags], folder, BENCH_KEY="none")
        graded = len(list(folder.glob("runs/*/conversations/*/grade.json")))
        answered = server_counts(url)["answered"]
        assert (graded, answered) == (size[0], size[0] * CALLS_EACH), (program, graded, answered)
        return measured


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--conversations", type=int, default=1000)
    arguments.add_argument("--parallelism", type=int, default=500)
    arguments.add_argument("--alone", action="store_true", help="leave agent-convo out")
    arguments.add_argument("--faults", action="store_true", help="a failing and a limiting server")
    options = arguments.parse_args()
    built = binaries(options.bin)
    runlines = built / "runlines"
    if options.faults:
        failing = run(
            runlines, built, (100, 100), ["--fail-share", "0.2"], ["--max-retries-per-turn", "8"]
        )
        print(f"20% of requests failing: all 100 finished, in {failing.wall_seconds:.1f} s")
        limited = run(runlines, built, (100, 100), ["--rate-limit", "50"], [])
        ratio = limited.wall_seconds / (100 * CALLS_EACH / 50)
        print(f"50 requests a second: all 100 finished, in {ratio:.2f} times the ideal")
        return

    size = (options.conversations, options.parallelism)
    programs = [runlines] + (
        [] if options.alone else [peer(options.peers, "agent-convo", "agent-convo==0.1.4")]
    )
    ideal = math.ceil(size[0] / size[1]) * CALLS_EACH * DELAY_SECONDS
    results = [
        run(program, built, size, ["--delay-ms", f"{DELAY_SECONDS * 1000:.0f}"], [])
        for program in programs
    ]
    for program, result in zip(programs, results):
        print(
            f"{program.name:12} wall {result.wall_seconds:.2f} s ({result.wall_seconds / ideal:.2f} x ideal), "
            f"CPU {result.cpu_seconds / (size[0] * CALLS_EACH) * 1000:.3f} ms a call "
            f"({result.cpu_seconds / results[0].cpu_seconds:.0f} x), "
            f"peak {result.peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
