"""Started by the binary in place of a worker: joins its stdio to the program that has the function.

It is a script, run with nothing but the standard library.
"""

import os
import socket
import sys
import threading


def main() -> None:
    host = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host.sendall(os.environ["RUNLINES_RELAY_TOKEN"].encode())

    def send_requests() -> None:
        while piece := os.read(0, 1 << 16):
            host.sendall(piece)
        host.shutdown(socket.SHUT_WR)

    threading.Thread(target=send_requests, daemon=True).start()
    while piece := host.recv(1 << 16):
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
