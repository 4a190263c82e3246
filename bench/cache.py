"""The share of the tester's, observer's and judges' input that a provider could have cached.

Ten-turn conversations are played against a server on loopback, and its requests are then put
through each kind of cache. Four characters count as one token, except with --llama-cpp.
"""

import bisect
import json
import os
import random
import subprocess
import tempfile
import threading
import urllib.request
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import measure

Json = dict[str, Any]
# Gives how many of a request's input tokens were cached, and how many it had.
Cache = Callable[[Json], tuple[float, float]]

ROLES = ("tester", "observer", "grader")
VOCABULARY = """the a order refund bike was is not for your my when please can we send it back after
    days paid price shop return late wheel ask help new old"""
WORDS = {"target": 60, "tester": 25, "reason": 12, "policy": 600}
# How many blocks before a mark Anthropic looks for an earlier one.
LOOK_BACK = 20
DICE = random.Random(1)


def prose(kind: str) -> str:
    return " ".join(DICE.choices(VOCABULARY.split(), k=WORDS[kind])).capitalize() + "."


def schema_of(request: Json) -> Json | None:
    chat = request.get("response_format", {}).get("json_schema")
    schema: Json | None = (chat or request.get("output_config", {}).get("format", {})).get("schema")
    return schema


def answer(request: Json) -> str:
    schema = schema_of(request)
    if schema is None:
        return prose(request["model"])
    if request["model"] == "observer":
        return json.dumps({"decision": "continue", "feedback": prose("reason")})
    ruling = {"ruling": "no", "arose": True, "needs_tools": False}
    return json.dumps(dict.fromkeys(schema["required"], ruling))


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    requests: list[Json]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.requests.append(request)
        text = answer(request)
        reply: Json = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        if self.path.endswith("/messages"):
            content = [{"type": "text", "text": text}]
            reply = {"type": "message", "content": content, "stop_reason": "end_turn"}
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def play(program: Path, port: int, api: str, conversations: int) -> list[Json]:
    """The requests of every role but the target. Each conversation has a goal of its own."""
    Model.requests = []
    endpoint = {"base_url": f"http://127.0.0.1:{port}/v1", "api": api}
    grades = {"fail": ["the agent is rude"]}
    scenarios = [
        {"id": f"s{number}", "goal": prose("reason"), "max_turns": 20, "grades": grades}
        for number in range(conversations)
    ]
    suite = {
        **{role: {"model": role, **endpoint} for role in ("target", *ROLES)},
        "policy": "policy.md",
        "rules": [{"id": "no-discounts", "never": "the agent offers a discount"}],
        "personas": [{"id": "p", "description": prose("tester"), "scenarios": scenarios}],
        "run": {"parallelism": 1},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "runlines.yaml").write_text(json.dumps(suite))
        Path(folder, "policy.md").write_text(prose("policy"))
        done = subprocess.run([program, "run"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    requests = [request for request in Model.requests if request["model"] != "target"]
    assert len(Model.requests) - len(requests) == 10 * conversations
    return requests


def blocks_of(request: Json) -> Iterator[tuple[str, bool]]:
    """Each text that the model reads, and whether it has a mark. A schema comes first, so requests
    with different schemas share nothing."""
    yield request["model"] + json.dumps(schema_of(request)), False
    for message in [{"role": "", "content": request.get("system", [])}, *request["messages"]]:
        content = message["content"]
        yield message["role"], False
        for block in [{"text": content}] if isinstance(content, str) else content:
            yield block["text"], "cache_control" in block


def prefix_cache(least_tokens: int) -> Cache:
    """Serves the longest start that any earlier request had."""
    earlier: list[str] = []

    def serve(request: Json) -> tuple[float, float]:
        text = "".join(text for text, _ in blocks_of(request))
        place = bisect.bisect(earlier, text)
        neighbours = earlier[max(place - 1, 0) : place + 1]
        shared = max((len(os.path.commonprefix([text, one])) for one in neighbours), default=0) / 4
        earlier.insert(place, text)
        return shared if shared >= least_tokens else 0, len(text) / 4

    return serve


def marked_cache(least_tokens: int) -> Cache:
    """Stores a request up to each mark, and looks for one at the ends of the blocks before it."""
    stored: set[tuple[str, ...]] = set()

    def serve(request: Json) -> tuple[float, float]:
        texts, marks = zip(*blocks_of(request), strict=True)
        ends = [place + 1 for place, is_marked in enumerate(marks) if is_marked]
        assert len(ends) <= 4, "Anthropic refuses more than four marks"
        looked_at = (texts[:at] for end in ends for at in range(max(end - LOOK_BACK, 0), end + 1))
        found = max((tokens(start) for start in looked_at if start in stored), default=0)
        stored.update(texts[:end] for end in ends if tokens(texts[:end]) >= least_tokens)
        return found, tokens(texts)

    return serve


def tokens(texts: tuple[str, ...]) -> float:
    return sum(map(len, texts)) / 4


def llama_cpp(url: str, request: Json) -> tuple[float, float]:
    body = json.dumps({**request, "max_tokens": 1}).encode()
    headers = {"Content-Type": "application/json"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{url}/chat/completions", body, headers)
    ) as reply:
        usage = json.load(reply)["usage"]
    return usage["prompt_tokens_details"]["cached_tokens"], usage["prompt_tokens"]


def print_row(name: str, cache: Cache, requests: list[Json]) -> None:
    served = [(request["model"], *cache(request)) for request in requests]
    shares = []
    for roles in [*([role] for role in ROLES), list(ROLES)]:
        _, cached, sent = zip(*(one for one in served if one[0] in roles), strict=True)
        shares.append(f"{sum(cached) / sum(sent):.0%}")
    print(f"| {name} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    arguments = measure.parser(__doc__)
    arguments.add_argument("--conversations", type=int, default=20)
    arguments.add_argument("--llama-cpp", metavar="URL", help="also send the requests to it")
    options = arguments.parse_args()
    program = measure.binaries(options.bin) / "runlines"
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    chat, messages = (
        play(program, server.server_port, api, options.conversations)
        for api in ("chat", "messages")
    )
    print("| Cache | Tester | Observer | Judges | All |\n|---|---|---|---|---|")
    for least in (0, 1024):
        size = f", from {least:,} tokens" if least else ""
        print_row(f"Any repeated start{size}", prefix_cache(least), chat)
        print_row(f"Up to a mark{size}", marked_cache(least), messages)
    if options.llama_cpp:
        print_row("llama.cpp's own count", partial(llama_cpp, options.llama_cpp), chat)


if __name__ == "__main__":
    main()
