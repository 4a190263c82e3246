"""The CPU that one step of the agent loop takes, beside PyHarness's.

Both tools talk to the same loopback model, which calls `echo` a set number of times and then
answers. A step's cost is the CPU of a turn with many steps less that of a turn with none, so that
starting up does not count.
"""

import json
import statistics
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from measure import binaries, measure, parser, peer

# PyHarness stops at 32 model calls.
STEPS = 30
ANSWER = "all-steps-done"
# Its `run` prints the result and then does not exit, so it is ended once it returns.
PYHARNESS = """
import os, sys
from importlib.metadata import entry_points
try:
    entry_points(group="console_scripts")["pyharness"].load()()
finally:
    sys.stdout.flush()
    os._exit(0)
"""


class Model(BaseHTTPRequestHandler):
    """The user's message is the number of tool calls to make."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        messages = request["messages"]
        wanted = int(next(m["content"] for m in messages if m["role"] == "user"))
        done = sum(m["role"] == "tool" and "ping" in m["content"] for m in messages)
        message: dict[str, Any] = {"role": "assistant", "content": ANSWER}
        if done < wanted:
            function = {"name": "echo", "arguments": '{"text": "ping"}'}
            call = {"index": 0, "id": f"call-{done}", "type": "function", "function": function}
            message = {"role": "assistant", "content": "", "tool_calls": [call]}
        self.reply(message, bool(request.get("stream")))

    def reply(self, message: dict[str, Any], streamed: bool) -> None:
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "delta" if streamed else "message": message, "finish_reason": finish}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        document = json.dumps({"model": "m", "choices": [choice], "usage": usage})
        body = (f"data: {document}\n\ndata: [DONE]\n\n" if streamed else document).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streamed else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def cpu_seconds(program: list[str | Path], url: str, steps: int) -> float:
    """User and system time of one turn, in a fresh folder."""
    flags = ["run", "-p", "http", "-m", "m", "--base-url", url, "--api-key", "k", "-i", str(steps)]
    with tempfile.TemporaryDirectory() as folder:
        measured = measure([*program, *flags], Path(folder))
        said = Path(folder, "log").read_text()
    assert ANSWER in said, f"{program[0]} did not finish its {steps} steps:\n{said}"
    return measured.cpu_seconds


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--repeats", type=int, default=9)
    options = arguments.parse_args()
    python = peer(options.peers, "pyharness", "pyharness-ai[all]==0.8.0").with_name("python")
    programs: dict[str, list[str | Path]] = {
        "runlines": [binaries(options.bin) / "runlines"],
        "PyHarness": [python, "-c", PYHARNESS],
    }

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    per_step = {}
    for name, program in programs.items():
        cpu_seconds(program, url, 0)  # Fills the file and bytecode caches.
        costs = [
            (cpu_seconds(program, url, STEPS) - cpu_seconds(program, url, 0)) / STEPS * 1000
            for _ in range(options.repeats)
        ]
        per_step[name] = statistics.median(costs)
        print(f"{name}: {per_step[name]:.2f} ms a step ({min(costs):.2f} to {max(costs):.2f})")
    print(f"ratio: {per_step['runlines'] / per_step['PyHarness']:.3f}")


if __name__ == "__main__":
    main()
