"""Trials against a slow loopback target, on one worker and on four.

Needs `temporal` on the PATH, and PostgreSQL's programs there or in Debian's place for them.
"""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import ROOT, Measured, measure, model_server, parser, server_counts


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
    return port


@contextmanager
def running(
    command: Sequence[str | Path], log: Path, ready: str, **variables: str
) -> Iterator[int]:
    """Gives the process's id once its output contains `ready`."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(log.parent), **variables}
    with (
        open(log, "w") as out,
        subprocess.Popen(command, cwd=log.parent, env=environment, stdout=out, stderr=out) as child,
    ):
        try:
            while ready not in log.read_text():
                assert child.poll() is None, log.read_text()
                time.sleep(0.1)
            yield child.pid
        finally:
            child.terminate()


def cpu_seconds(pid: int) -> float:
    """With the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def run(built: Path, workers: int, slots: int, trials: int, delay_ms: int) -> Measured:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        url = stack.enter_context(model_server(built, "--delay-ms", str(delay_ms)))
        suite = {
            "target": {"model": "agent", "base_url": url},
            "queries": [{"query": "Well?", "correctness": {"expected_in_answer": ["sense"]}}],
            "run": {"count": trials, "parallelism": 2 * workers * slots},
        }
        (folder / "runlines.yaml").write_text(json.dumps(suite))

        port = str(free_port())
        postgres = [str(ROOT / ".ci/postgres"), str(folder / "postgres"), port]
        ready = "ready to accept"
        database_id = stack.enter_context(running(postgres, folder / "postgres.log", ready))
        database = {"RUNLINES_DATABASE_URL": f"postgres://runlines@127.0.0.1:{port}/postgres"}
        port = str(free_port())
        temporal = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        offline = {"TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        server = running([*temporal, "--port", port], folder / "temporal.log", port, **offline)
        temporal_id = stack.enter_context(server)
        cluster = ["--cluster", f"127.0.0.1:{port}"]
        worker = [str(built / "runlines"), "worker", *cluster, "--slots", str(slots)]
        worker_ids = [
            stack.enter_context(running(worker, folder / f"worker-{n}.log", "Taking", **database))
            for n in range(workers)
        ]

        measured = measure([built / "runlines", "run", *cluster], folder, **database)
        assert server_counts(url)["requests"] == trials
        backends = Path(f"/proc/{database_id}/task/{database_id}/children").read_text().split()
        shares = {
            "Temporal": cpu_seconds(temporal_id),
            "PostgreSQL": sum(map(cpu_seconds, [database_id, *map(int, backends)])),
            "workers": sum(map(cpu_seconds, worker_ids)),
            "client": measured.cpu_seconds,
        }
        ideal = -(-trials // (workers * slots)) * delay_ms / 1000
        cpu = ", ".join(f"{name} {spent / trials * 1000:.1f}" for name, spent in shares.items())
        print(
            f"{workers} x {slots} slots: {trials} trials passed in {measured.wall_seconds:.1f} s "
            f"({measured.wall_seconds / ideal:.2f} x ideal); CPU ms a trial: {cpu}",
            flush=True,
        )
        return measured


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--trials", type=int, default=5000)
    arguments.add_argument("--slots", type=int, default=25)
    arguments.add_argument("--delay-ms", type=int, default=3000)
    options = arguments.parse_args()
    if options.bin is None:
        packages = ["-p", "runlines", "-p", "runlines-testkit", "--features", "runlines/cluster"]
        subprocess.run(["cargo", "build", "--release", *packages], cwd=ROOT, check=True)
    built = (options.bin or ROOT / "target/release").resolve()
    four, one = (
        run(built, workers, options.slots, options.trials, options.delay_ms) for workers in (4, 1)
    )
    print(f"four workers are {one.wall_seconds / four.wall_seconds:.2f} times as fast as one")


if __name__ == "__main__":
    main()
