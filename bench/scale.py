"""How time, memory and the journal grow with a run's size, length and parallelism."""

import os
import tempfile
from pathlib import Path

from measure import Measured, binaries, measure, model_server, parser
from workload import KEY, Workload

READERS = ["status", "report", "report --format json", "report --format html", "export", "resume"]


def run_and_read(built: Path, conversations: int, tries: int) -> dict[str, Measured]:
    runlines = built / "runlines"
    with tempfile.TemporaryDirectory() as name, model_server(built) as url:
        folder = Path(name)
        results = {"run": Workload(conversations, 500).play([runlines, "run"], folder, url)}
        # Or else the readers would compete with the kernel's writing of the run.
        os.sync()
        for reader in READERS:
            command: list[str | Path] = [runlines, *reader.split(), "latest"]
            results[reader] = min(
                (measure(command, folder, BENCH_KEY=KEY) for _ in range(tries)),
                key=lambda result: result.cpu_seconds,
            )
        return results


def journal_bytes(built: Path, messages: int) -> int:
    with tempfile.TemporaryDirectory() as name, model_server(built) as url:
        Workload(20, 20, replies=messages // 2).play([built / "runlines", "run"], Path(name), url)
        return sum(file.stat().st_size for file in Path(name).glob("runs/*/run.db*"))


def all_at_once(built: Path, conversations: int) -> str:
    work = Workload(conversations, conversations)
    limited: list[str | Path] = ["sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "sh"]
    with tempfile.TemporaryDirectory() as name, model_server(built, "--delay-ms", "1000") as url:
        result = work.play([*limited, built / "runlines", "run"], Path(name), url)
    ratio = result.wall_seconds / work.ideal_seconds(1)
    return f"{ratio:.2f} x the ideal time at 1 s a call, peak {result.peak_megabytes:.0f} MB"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--conversations", type=int, default=100_000)
    arguments.add_argument("--tries", type=int, default=3, help="of each reader; the least counts")
    arguments.add_argument("--only-size", action="store_true", help="leave out length and pace")
    options = arguments.parse_args()
    built, many = binaries(options.bin), options.conversations

    if not options.only_size:
        ratio = journal_bytes(built, 200) / journal_bytes(built, 20)
        print(f"200 turns against 20: {ratio:.1f} x the journal's size")
        print(f"5,000 at once, with a soft limit of 1,024 files: {all_at_once(built, 5000)}")
    print(f"{many:,} conversations, 500 at once, no delay:\n", flush=True)
    smaller, larger = (run_and_read(built, size, options.tries) for size in (many // 10, many))
    against = f"Against {many // 10:,}"
    print(f"| Command | Time | CPU | {against} | Peak memory | {against} |\n{'|---' * 6}|")
    for command, large in larger.items():
        small = smaller[command]
        print(
            f"| `{command}` | {large.wall_seconds:.2f} s | {large.cpu_seconds:.2f} s "
            f"| {large.cpu_seconds / small.cpu_seconds:.1f} | {large.peak_megabytes:.0f} MB "
            f"| {large.peak_megabytes / small.peak_megabytes:.2f} |"
        )


if __name__ == "__main__":
    main()
