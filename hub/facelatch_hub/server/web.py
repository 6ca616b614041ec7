"""The web server."""

import ctypes
import io
import json
import logging
import platform
import shutil
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from cheroot.errors import MaxSizeExceeded
from cheroot.server import HTTPConnection, HTTPRequest
from cheroot.wsgi import Server
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse

from facelatch_hub.api.strictness import PREFIX
from facelatch_hub.boot import current
from facelatch_hub.config import WebSettings
from facelatch_hub.errors import HubError
from facelatch_hub.home import ON_TRIAL
from facelatch_hub.members.views.own import MAX_BODY_BYTES
from facelatch_hub.server import https
from facelatch_hub.server.members import MembersHandler
from facelatch_hub.worker.threads import Jobs, on_threads

log = logging.getLogger(__name__)

_EVEN_ON_TRIAL = ("/lockdown", "/log-in")
THREADS = 10
MAX_HEADER_BYTES = 32_000
RENEW_EVERY_S = 3600
_M_ARENA_MAX = -8  # glibc's


class _Request(HTTPRequest):
    def read_request_line(self) -> bool:
        """Cheroot leaves %2F as it is, so `HR%2F042` would be another employee than `HR/042`."""
        if whole := super().read_request_line():  # type: ignore[no-untyped-call]
            self.path = unquote_to_bytes(urlsplit(self.uri).path)
        return bool(whole)

    def simple_response(self, status: str, msg: str = "") -> None:
        """The server's own refusals, such as of a body that is too large."""
        if not getattr(self, "path", b"").startswith(PREFIX.encode()):
            return super().simple_response(status, msg)
        self.close_connection = True
        body = json.dumps({"detail": msg or status})
        headers = (
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
        )
        with suppress(OSError):
            self.conn.wfile.write(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}".encode())
        return None


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request

    def communicate(self) -> bool:
        if isinstance(self.socket, ssl.SSLSocket) and not https.shake_hands(self.socket):
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]


class _Handler(WSGIHandler):
    def __call__(self, environ: Any, start_response: Any) -> Any:
        if environ.get("wsgi.input_terminated") and (refusal := _read_chunks(environ)):
            start_response(refusal, [("Content-Type", "application/json"), ("Connection", "close")])
            return [json.dumps({"detail": refusal[4:]}).encode()]
        return super().__call__(environ, start_response)

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        reads = request.method in ("GET", "HEAD")
        if reads or request.path.endswith(_EVEN_ON_TRIAL) or not current().home.on_trial:
            return super().get_response(request)
        if request.path.startswith(PREFIX):
            return JsonResponse({"detail": ON_TRIAL}, status=503)
        return HttpResponse(ON_TRIAL, "text/plain", status=503)


def _read_chunks(environ: dict[str, Any]) -> str | None:
    """Django reads no body whose length is not stated. Returns the status of any refusal."""
    chunks, body = environ["wsgi.input"], io.BytesIO()
    try:
        shutil.copyfileobj(chunks, body)
        list(chunks.read_trailer_lines())
    except (OSError, ValueError, MaxSizeExceeded) as error:
        if "Too Large" in str(error):
            return "413 the body is larger than the limit of 10 MB"
        return "400 the body's chunks are malformed or cut short"
    environ.update({"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())})
    body.seek(0)
    return None


def _share_one_heap() -> None:
    """With one for each thread, what requests have freed is seldom used again, and memory grows."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@contextmanager
def web_server() -> Iterator[None]:
    _share_one_heap()
    config = current().config
    with ExitStack() as later:
        most_bytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        later.enter_context(_serving(config.web, "web", _Handler(), most_bytes))
        if config.members:  # with threads of its own, so that a flood leaves the console's free
            pages = MembersHandler()
            later.enter_context(_serving(config.members, "members", pages, MAX_BODY_BYTES))
        yield


@contextmanager
def _serving(
    web: WebSettings, section: str, handler: WSGIHandler, max_body_bytes: int
) -> Iterator[None]:
    server = Server((web.listen, web.port), handler, THREADS, server_name="facelatch-hub")
    server.ConnectionClass = _Connection
    server.request_queue_size = 64
    server.max_request_header_size = MAX_HEADER_BYTES
    server.max_request_body_size = max_body_bytes
    server.error_log = lambda msg="", *_, **__: log.debug("%s", msg)  # type: ignore[method-assign]
    server.ssl_adapter = adapter = https.Adapter(web, section) if web.tls else None
    try:
        server.prepare()
    except OSError:
        raise HubError(
            f"nothing can listen on {web.listen} port {web.port}: is a hub already running? "
            f"If not, change [{section}] in hub.toml"
        ) from None
    threading.Thread(target=server.serve, name=section, daemon=True).start()
    jobs: Jobs = {}
    if adapter and web.own_certificate:
        jobs = {"console certificate": (adapter.renew, RENEW_EVERY_S)}
    try:
        with on_threads(jobs):
            yield
    finally:
        server.stop()
