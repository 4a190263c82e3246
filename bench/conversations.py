"""The same conversations in runlines, agent-convo, Inspect AI and promptfoo.

The tools are installed first, and then run in a network namespace that has only loopback.
promptfoo needs Node.js 22.22 or later on the PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import ROOT, Measured, binaries, measure, model_server, parser, peer, server_counts
from workload import CRITERION, OPENING, Workload

DELAY_SECONDS = 0.2
WRITTEN_FOR_PEERS = ROOT / "bench/peers"
Play = Callable[[Path, Workload, Path, str], Measured]


def play_suite(program: Path, work: Workload, folder: Path, url: str) -> Measured:
    return work.play([program, "run"], folder, url)


def play_inspect(program: Path, work: Workload, folder: Path, url: str) -> Measured:
    shutil.copy(WRITTEN_FOR_PEERS / "inspect_task.py", folder)
    flags = f"""eval inspect_task.py -T conversations={work.conversations} --display none
        --model openai-api/bench/target --max-connections {work.parallelism}
        --max-samples {work.parallelism}"""
    return measure([program, *flags.split()], folder, BENCH_BASE_URL=url, BENCH_API_KEY="none")


def play_promptfoo(program: Path, work: Workload, folder: Path, url: str) -> Measured:
    shutil.copy(WRITTEN_FOR_PEERS / "promptfoo_provider.cjs", folder)
    rubric = {"type": "llm-rubric", "value": CRITERION, "provider": "openai:chat:grader"}
    config = {
        "prompts": [OPENING],
        "providers": ["file://promptfoo_provider.cjs"],
        "tests": [{"assert": [rubric]}],
    }
    (folder / "config.json").write_text(json.dumps(config))
    flags = f"""eval -c config.json --repeat {work.conversations} -j {work.parallelism}
        --no-cache --no-table --no-progress-bar --no-share"""
    return measure(
        [program, *flags.split()],
        folder,
        NODE_PATH=str(program.parent.parent),
        OPENAI_BASE_URL=url,
        OPENAI_API_KEY="none",
        PROMPTFOO_CACHE_ENABLED="false",
        PROMPTFOO_DISABLE_TELEMETRY="1",
        PROMPTFOO_DISABLE_UPDATE="1",
        PROMPTFOO_DISABLE_ADAPTIVE_SCHEDULER="1",
        PROMPTFOO_FETCH_CONNECTIONS=str(work.parallelism),
    )


def promptfoo(peers: Path) -> Path:
    program = peers.resolve() / "promptfoo/node_modules/.bin/promptfoo"
    if not program.exists():
        install = ["npm", "install", "--prefix", str(peers / "promptfoo"), "promptfoo@0.126.0"]
        subprocess.run(install, check=True)
    return program


PEERS: dict[str, tuple[Callable[[Path], Path], Play]] = {
    "agent-convo": (lambda peers: peer(peers, "agent-convo", "agent-convo==0.1.4"), play_suite),
    "inspect": (
        lambda peers: peer(peers, "inspect", "inspect-ai==0.3.298", "openai"),
        play_inspect,
    ),
    "promptfoo": (promptfoo, play_promptfoo),
}


def leave_the_network() -> None:
    """Starts this script again in a namespace of its own, unless it is in one."""
    if os.environ.get("BENCH_ISOLATED"):
        return
    script = 'ip link set lo up && ulimit -Sn "$(ulimit -Hn)" && BENCH_ISOLATED=1 exec "$@"'
    isolate = ["unshare", "--net", "--map-root-user", "sh", "-c", script, "sh"]
    os.execvp("unshare", [*isolate, sys.executable, *sys.argv])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--conversations", type=int, default=1000)
    arguments.add_argument("--parallelism", type=int, default=500)
    arguments.add_argument("--alone", action="store_true", help="leave the other tools out")
    arguments.add_argument("--only", choices=PEERS, help="compare with this tool alone")
    options = arguments.parse_args()
    built = binaries(options.bin)
    tools: dict[str, tuple[Path, Play]] = {"runlines": (built / "runlines", play_suite)}
    for name, (install, play) in PEERS.items():
        if not options.alone and options.only in (None, name):
            tools[name] = install(options.peers), play
    leave_the_network()

    work = Workload(options.conversations, options.parallelism)
    rows = {}
    for name, (program, play) in tools.items():
        delay = f"{DELAY_SECONDS * 1000:.0f}"
        with (
            tempfile.TemporaryDirectory() as folder,
            model_server(built, "--delay-ms", delay) as url,
        ):
            result = play(program, work, Path(folder), url)
            counts = server_counts(url)
        assert counts["answered"] == work.calls, (name, counts)
        rows[name] = cpu, wall, peak, start = (
            result.cpu_seconds / work.calls * 1000,
            result.wall_seconds,
            result.peak_megabytes,
            (counts["first_request_unix"] - result.started_unix) * 1000,
        )
        print(
            f"{name:12} CPU {cpu:.3f} ms a call, wall {wall:.2f} s "
            f"({wall / work.ideal_seconds(DELAY_SECONDS):.2f} x ideal), "
            f"peak {peak:.0f} MB, first request after {start:.1f} ms",
            flush=True,
        )
    ours = rows.pop("runlines")
    for place, label in enumerate(("CPU", "wall", "peak", "start") if rows else ()):
        best = min(row[place] for row in rows.values())
        print(f"{label:6} 1/{best / ours[place]:.1f} of the best peer's")


if __name__ == "__main__":
    main()
