"""What a WebSocket client that never reads costs `serve`, in time and in memory. Linux only.

The same turns run on two servers, by turns. On one, a client has subscribed to every chat and then
stopped reading. The dummy model repeats each message, so a turn owes it three times its size.
"""

import json
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from measure import binaries, parser

MESSAGE = "word " * 20_000


class Server:
    def __init__(self, pid: int, url: str) -> None:
        self.pid, self.url = pid, urlsplit(url)

    def say(self, content: str, chat: str | None = None) -> str:
        request = urllib.request.Request(
            f"http://{self.url.netloc}/api/chat?{self.url.query}",
            json.dumps({"content": content, "session_id": chat}).encode(),
            {"content-type": "application/json"},
        )
        with urllib.request.urlopen(request) as response:
            reply = json.load(response)
        assert reply["status"] == "answered", reply
        return str(reply["session_id"])

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6

    def stalled_client(self, chats: list[str]) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", self.url.port or 80))
        client.sendall(
            f"GET /ws/events?{self.url.query} HTTP/1.1\r\nhost: {self.url.netloc}\r\n"
            "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\n"
            f"sec-websocket-key: {'A' * 22}==\r\n\r\n".encode()
        )
        assert b" 101 " in client.recv(4096)
        for chat in chats:
            order = json.dumps({"type": "subscribe", "session_id": chat}).encode()
            # A short text frame, whose mask is all zeros.
            client.sendall(bytes([0x81, 0x80 | len(order), 0, 0, 0, 0]) + order)
            assert b"snapshot" in client.recv(4096)
        return client


@contextmanager
def serving(program: Path) -> Iterator[Server]:
    command = [str(program), "serve", "--port", "0", "--model", "dummy", "--compact-above", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, env={"HOME": folder}, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        assert process.stdout is not None
        try:
            yield Server(process.pid, process.stdout.readline().strip())
        finally:
            process.terminate()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--turns", type=int, default=1000)
    given = arguments.parse_args()
    program = binaries(given.bin) / "runlines"
    with serving(program) as alone, serving(program) as followed:
        chats = {s: [s.say("Hello") for _ in range(given.turns)] for s in (alone, followed)}
        seconds, early = {alone: 0.0, followed: 0.0}, {}
        with followed.stalled_client(chats[followed]):
            for turn in range(given.turns):
                for server in (alone, followed):
                    started = time.perf_counter()
                    server.say(MESSAGE, chats[server][turn])
                    seconds[server] += time.perf_counter() - started
                if turn == given.turns // 4:
                    early = {server: server.megabytes() for server in seconds}
            late = {server: server.megabytes() for server in seconds}
    print(f"{given.turns} turns owed the client {given.turns * 3 * len(MESSAGE) / 1e6:.0f} MB")
    print(f"time with it / without: {seconds[followed] / seconds[alone]:.2f}")
    for name, server in (("with it", followed), ("without", alone)):
        print(
            f"memory {name}, at the end / after a quarter: {late[server] / early[server]:.2f}"
            f" ({late[server]:.1f} / {early[server]:.1f} MB)"
        )


if __name__ == "__main__":
    main()
