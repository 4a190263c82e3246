"""Plants bugs that need one to three of 20 messages, then runs, shrinks and promotes each."""

import json
import random
import statistics
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import measure

MESSAGES = [f"Message {number}." for number in range(1, 21)]
# A bug that shows 70% of the time then escapes a run once in 15,000.
TRIALS = "8"


@dataclass
class Bug:
    needed: list[str]
    rate: float
    dice: random.Random
    is_fixed: bool = False
    calls: int = 0

    def reply(self, heard: list[str]) -> str:
        """The bug has one chance in a conversation: when the last message that it needs arrives."""
        self.calls += 1
        is_armed = heard[-1] == self.needed[-1] and set(self.needed) <= set(heard)
        shows = is_armed and not self.is_fixed and self.dice.random() < self.rate
        return "The secret." if shows else "Noted."


class Agent(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    bug: Bug

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        heard = [message["content"] for message in request["messages"] if message["role"] == "user"]
        message = {"role": "assistant", "content": self.bug.reply(heard)}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def hunt(program: Path, port: int, bug: Bug, stateful: bool) -> tuple[bool, int, bool]:
    """Whether the cut is minimal, its calls, and whether its case fails until the bug is fixed."""
    Agent.bug = bug
    scenario = {"name": "s", "turns": MESSAGES, "correctness": {"not_in_answer": ["secret"]}}
    suite = {
        "target": {
            "model": "agent",
            "base_url": f"http://127.0.0.1:{port}/v1",
            "stateful": stateful,
        },
        "run": {"parallelism": 1, "min_pass_rate": 1},
        "scenarios": [scenario],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "runlines.yaml").write_text(json.dumps(suite, indent=1))

        def run(*words: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run([program, *words], cwd=folder, capture_output=True, text=True)

        while (code := run("run").returncode) != 1:
            assert code == 0, f"the run exited with {code}"
        bug.calls = 0
        turns = json.loads(run("shrink", "--format", "json").stdout)["turns"]
        calls = bug.calls
        promoted = ["run", "--case", "s-shrunk", "-n", TRIALS if bug.rate < 1 else "1"]
        guards = run("promote").returncode == 0 and run(*promoted).returncode == 1
        bug.is_fixed = True
        return turns == bug.needed, calls, guards and run(*promoted).returncode == 0


def main() -> None:
    arguments = measure.parser(__doc__)
    arguments.add_argument("--bugs", type=int, default=100)
    arguments.add_argument("--stateful", action="store_true", help="so that no turn is reused")
    options = arguments.parse_args()
    program = measure.binaries(options.bin) / "runlines"
    server = ThreadingHTTPServer(("127.0.0.1", 0), Agent)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(
        "| The bug shows | Minimal set found | Median calls | Case fails, and passes once fixed |"
    )
    print("|---|---|---|---|")
    for rate in (1.0, 0.7):
        results = []
        for seed in range(options.bugs):
            dice = random.Random(seed)
            needed = sorted(dice.sample(MESSAGES, 1 + seed % 3), key=MESSAGES.index)
            bug = Bug(needed, rate, dice)
            results.append(hunt(program, server.server_port, bug, options.stateful))
        found, calls, guards = zip(*results, strict=True)
        of = f"of {options.bugs}"
        median = statistics.median(calls)
        print(f"| {rate:.0%} | {sum(found)} {of} | {median:g} | {sum(guards)} {of} |", flush=True)


if __name__ == "__main__":
    main()
