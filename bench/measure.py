"""What the benchmarks share: the programs, the loopback model server, and timing a process."""

import argparse
import json
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Measured:
    """CPU and memory include the children that the process waited for."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    started_unix: float


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--bin", type=Path, help="a folder with runlines and model-server")
    arguments.add_argument(
        "--peers", type=Path, default=ROOT / "target/peers", help="where other tools are installed"
    )
    return arguments


def binaries(folder: Path | None) -> Path:
    """The given folder, or else that of a release build."""
    if folder is None and "BENCH_ISOLATED" not in os.environ:
        build = ["cargo", "build", "--release", "-p", "runlines", "-p", "runlines-testkit"]
        subprocess.run(build, cwd=ROOT, check=True)
    return (folder or ROOT / "target/release").resolve()


def peer(peers: Path, program: str, *requirements: str) -> Path:
    """A program from PyPI, in an environment of its own."""
    environment = peers.resolve() / program
    if not (environment / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-q", *requirements], check=True)
    return environment / "bin" / program


@contextmanager
def model_server(binaries: Path, *flags: str) -> Iterator[str]:
    """Gives the server's URL. It ends when its input closes."""
    command = [str(binaries / "model-server"), *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout is not None
        yield server.stdout.readline().strip()


def server_counts(url: str) -> dict[str, float]:
    with urllib.request.urlopen(f"{url}/stats") as reply:
        counts: dict[str, float] = json.load(reply)
    return counts


def measure(command: Sequence[str | Path], folder: Path, **variables: str) -> Measured:
    """Runs a command that must succeed, with its output in `folder/log`."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    with open(folder / "log", "w") as log:
        # GNU time is asked for the peak, since a child of ours would start with our own.
        timed = ["time", "-f", "%M", "-o", folder / "peak", *command]
        started_unix, started = time.time(), time.perf_counter()
        child = subprocess.Popen(
            timed, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(
            f"{command[0]} exited with {child.returncode}:\n{(folder / 'log').read_text()[-2000:]}"
        )
    peak = int((folder / "peak").read_text()) * 1024 / 1e6
    return Measured(wall, usage.ru_utime + usage.ru_stime, peak, started_unix)
