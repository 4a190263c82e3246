"""Conversations against a server that fails, and one that limits its rate."""

import tempfile
from pathlib import Path

from measure import binaries, model_server, parser
from workload import Workload

REQUESTS_A_SECOND = 50


def main() -> None:
    built = binaries(parser(__doc__).parse_args().bin)
    work = Workload(conversations=100, parallelism=100)

    def seconds(server: list[str], flags: list[str]) -> float:
        with tempfile.TemporaryDirectory() as folder, model_server(built, *server) as url:
            return work.play([built / "runlines", "run", *flags], Path(folder), url).wall_seconds

    failing = seconds(["--fail-share", "0.2"], ["--max-retries-per-turn", "8"])
    print(f"20% of requests failing: all finished, in {failing:.1f} s")
    ratio = seconds(["--rate-limit", str(REQUESTS_A_SECOND)], []) * REQUESTS_A_SECOND / work.calls
    print(f"{REQUESTS_A_SECOND} requests a second: all finished, in {ratio:.2f} times the ideal")


if __name__ == "__main__":
    main()
