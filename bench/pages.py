"""The first screen of a large run against a small one's, in Chromium, from a server just started.

Needs Node.js, and `chromium` on the PATH.
"""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from measure import ROOT, binaries, measure, parser

REPEATS = 5
SMALL = 1000
Visit = Callable[[str], dict[str, Any]]


@contextmanager
def browser(modules: Path) -> Iterator[Visit]:
    if not (modules / "node_modules/playwright-core").exists():
        packages = (ROOT / ".ci/npm/browser.txt").read_text().split()
        subprocess.run(["npm", "install", "--silent", "--prefix", modules, *packages], check=True)
    chromium = shutil.which("chromium") or sys.exit("there is no chromium on the PATH")
    command = ["node", str(ROOT / "bench/first_screen.mjs"), str(modules.resolve()), chromium]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:

        def visit(address: str) -> dict[str, Any]:
            assert node.stdin is not None and node.stdout is not None
            print(address, file=node.stdin, flush=True)
            times: dict[str, Any] = json.loads(node.stdout.readline())
            return times

        yield visit


@contextmanager
def serving(runlines: Path, folder: Path) -> Iterator[tuple[str, int]]:
    """Gives the address of the folder's only run, and the server's process id."""
    with subprocess.Popen(
        [runlines, "serve", "--port", "0"],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout is not None
            run = next(folder.glob("runs/*/run.db")).parent.name
            yield server.stdout.readline().strip().replace("/?", f"/runs/{run}?"), server.pid
        finally:
            server.terminate()


def make_run(runlines: Path, folder: Path, trials: int) -> None:
    """Half of its cases are flaky."""
    check = {"expected_in_answer": ["30 days"]}
    cases = range(trials // REPEATS)
    queries = [{"query": f"Can I return order {n}?", "correctness": check} for n in cases]
    folder.mkdir()
    (folder / "runlines.yaml").write_text(json.dumps({"name": "bench", "queries": queries}))
    measure([runlines, "run", "--mock", "-n", str(REPEATS)], folder, AGENTCI_MOCK_FLAKY="1")


def stalled_clients(address: str, pid: int) -> str:
    """Each asks for a page 200 times over and reads nothing."""
    url = urllib.parse.urlsplit(address)
    request = f"GET {url.path}?{url.query} HTTP/1.1\r\nhost: {url.netloc}\r\n\r\n".encode()

    def fetch() -> float:
        started = time.perf_counter()
        with urllib.request.urlopen(address) as page:
            page.read()
        return time.perf_counter() - started

    def usage() -> list[bytes]:
        return subprocess.check_output(["ps", "-o", "rss=,time=", "-p", str(pid)]).split()

    def settled() -> tuple[float, float]:
        before = None
        while (now := usage()) != before:
            before = now
            time.sleep(2)
        return statistics.median(fetch() for _ in range(21)), int(now[0]) / 1000

    fetch()
    alone, _ = settled()
    with ExitStack() as clients:
        for _ in range(20):
            client = socket.create_connection(("127.0.0.1", url.port or 80))
            clients.enter_context(client).sendall(request * 200)
        beside, memory = settled()
        time.sleep(5)
        _, later = settled()
    return f"a page takes {beside / alone:.2f} x as long; {memory:.0f} MB, later {later:.0f} MB"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--trials", type=int, default=100_000)
    arguments.add_argument("--rounds", type=int, default=7)
    arguments.add_argument("--no-stall", action="store_true", help="leave stalled clients out")
    options = arguments.parse_args()
    runlines, sizes = binaries(options.bin) / "runlines", (SMALL, options.trials)
    with tempfile.TemporaryDirectory() as name, browser(options.peers / "node") as visit:
        folders = {size: Path(name) / str(size) for size in sizes}
        kept = {}
        for size, folder in folders.items():
            make_run(runlines, folder, size)
            kept[size] = {file: file.read_bytes() for file in folder.glob("runs/*/front.json")}
        visits: dict[int, list[dict[str, Any]]] = {size: [] for size in sizes}
        for _ in range(options.rounds):
            for size, folder in folders.items():
                # Every round meets the folder as the run left it.
                for file, content in kept[size].items():
                    file.write_bytes(content)
                with serving(runlines, folder) as (address, _):
                    visits[size].append(visit(address))
        print(f"{options.trials:,} trials against {SMALL:,}, median of {options.rounds}:")
        parts = {"answer": "first screen", "reply": "its HTTP reply", "grid": "grid of cases"}
        for part, title in parts.items():
            small, large = (statistics.median(v[part] for v in visits[size]) for size in sizes)
            print(f"  {title:15} {large:6.0f} ms against {small:4.0f} ms ({large / small:.2f} x)")

        report = folders[options.trials] / "report.html"
        measure([runlines, "report", "-o", report], report.parent)
        opened = visit(report.as_uri())
        print(
            f"The single file: {report.stat().st_size / 1e6:.1f} MB, first screen in "
            f"{opened['answer']:.0f} ms, loaded in {opened['loaded']:.0f} ms."
            f"\n  {opened.get('leftOut', 'It leaves nothing out.')}"
        )
        if not options.no_stall:
            with serving(runlines, folders[SMALL]) as server:
                print(f"With 20 stalled clients: {stalled_clients(*server)}")


if __name__ == "__main__":
    main()
