"""An SMTP server on loopback that keeps what it is sent."""

import email
import email.policy
import socketserver
import threading
from contextlib import contextmanager

from broker import HOST

REFUSED = "unknown@a.example"


@contextmanager
def mailbox():
    """Yields `[alerts.email]` for it, and the list of its mail."""
    received = []

    class Session(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 hello\r\n")
            while (line := self.rfile.readline().lower()) and not line.startswith(b"quit"):
                if line.startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(iter(self.rfile.readline, b".\r\n"))
                    received.append(email.message_from_bytes(text, policy=email.policy.default))
                self.wfile.write(b"550 no\r\n" if REFUSED.encode() in line else b"250 ok\r\n")
            self.wfile.write(b"221 bye\r\n")

    with socketserver.TCPServer((HOST, 0), Session) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            port = server.server_address[1]
            yield {"host": HOST, "port": port, "sender": "hub@a.example"}, received
        finally:
            server.shutdown()
