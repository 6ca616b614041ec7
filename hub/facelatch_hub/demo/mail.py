"""A mail server on loopback that passes nothing on."""

import email
import email.policy
import socketserver
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from itertools import takewhile

from facelatch.demo.broker import HOST


@contextmanager
def mail_sink(
    take: Callable[[EmailMessage], None], unknown: Collection[str] = ()
) -> Iterator[dict[str, object]]:
    """Yields `[alerts.email]` for it. It refuses the `unknown` addresses."""

    class Session(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            self.wfile.write(b"220 hello\r\n")
            while (line := self.rfile.readline().lower()) and not line.startswith(b"quit"):
                if line.startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(takewhile(b".\r\n".__ne__, self.rfile))
                    take(email.message_from_bytes(text, policy=email.policy.default))
                refused = any(address.encode() in line for address in unknown)
                self.wfile.write(b"550 no\r\n" if refused else b"250 ok\r\n")
            self.wfile.write(b"221 bye\r\n")

    with socketserver.TCPServer((HOST, 0), Session) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield {"host": HOST, "port": server.server_address[1], "sender": "hub@a.example"}
        finally:
            server.shutdown()
