"""Both ends of the home's Unix socket. Its owner-only mode is its whole access control."""

import logging
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from facelatch.control.requests import (
    MAX_LINE_BYTES,
    REQUEST,
    Coach,
    ControlError,
    Reply,
    Request,
)
from facelatch.errors import FacelatchError
from facelatch.home import Home, HomeBusy

log = logging.getLogger(__name__)

MAX_ADDRESS_BYTES = 100
REQUEST_WAIT_S = 10
REPLY_WAIT_S = 180
HOME_WAIT_S = 120
LOOK_AGAIN_S = 0.2


class NotRunning(ControlError):
    """No daemon listens in this home."""


def call(home: Home, request: Request, coach: Coach = lambda _: None) -> Reply:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with _address(home) as address:
                connection.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(
                f"no door is running in {home.folder}: start it with `facelatch run`"
            ) from None
        connection.settimeout(REPLY_WAIT_S)
        with suppress(OSError, ValidationError), connection.makefile("rb") as replies:
            connection.sendall(request.model_dump_json().encode() + b"\n")
            while (reply := Reply.model_validate_json(replies.readline(MAX_LINE_BYTES))).progress:
                coach(reply.progress)
            if reply.error:
                raise ControlError(reply.error)
            return reply
    raise ControlError("the running door gave no answer: check whether the command took effect")


def call_or_serve(home: Home, request: Request, serve: Callable[[], Reply]) -> Reply:
    """Ask the running door. If there is none, `serve` does the work under the home's lock."""
    give_up_at = time.monotonic() + HOME_WAIT_S
    while True:  # whoever holds the lock may be a daemon that is about to listen
        with suppress(NotRunning):
            return call(home, request)
        try:
            with home.locked(LOOK_AGAIN_S):
                return serve()
        except HomeBusy:
            if time.monotonic() > give_up_at:
                raise


@contextmanager
def listening(home: Home, handle: Callable[[Request, Coach], Reply]) -> Iterator[None]:
    """Answer each request on a thread of its own. The caller holds the home's lock."""

    class Conversation(socketserver.StreamRequestHandler):
        timeout = REQUEST_WAIT_S

        def handle(self) -> None:
            with suppress(ConnectionError, TimeoutError):  # the asker has gone
                self.say(self.answer(self.rfile.readline(MAX_LINE_BYTES)))

        def answer(self, line: bytes) -> Reply:
            try:
                request = REQUEST.validate_json(line)
            except ValidationError:
                return Reply(error="the running door does not know this request: restart it")
            try:
                return handle(request, lambda progress: self.say(Reply(progress=progress)))
            except FacelatchError as error:
                return Reply(error=str(error))

        def say(self, reply: Reply) -> None:
            self.wfile.write(reply.model_dump_json().encode() + b"\n")

    with _Server("", Conversation, bind_and_activate=False) as server:
        home.socket.unlink(missing_ok=True)  # left by a daemon that was killed
        with _address(home) as address:
            server.socket.bind(address)
        home.socket.chmod(0o600)  # before listening, so nobody else ever connects
        home.hand_over(home.socket)
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            home.socket.unlink(missing_ok=True)
            server.shutdown()


class _Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 64

    def handle_error(self, *_: object) -> None:
        log.exception("a local request failed")


@contextmanager
def _address(home: Home) -> Iterator[str]:
    """A socket's path is limited to about 100 bytes, so a deep home is named by a descriptor."""
    if len(os.fsencode(home.socket)) <= MAX_ADDRESS_BYTES:
        yield str(home.socket)
        return
    folder = os.open(home.folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{home.socket.name}"
    finally:
        os.close(folder)
