"""The console's TLS: the site's certificate, or one from the hub's own authority."""

import os
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any

from cheroot.ssl.builtin import BuiltinSSLAdapter
from django.http import Http404, HttpRequest, HttpResponse

from facelatch.config import read_text
from facelatch_hub.boot import current
from facelatch_hub.config import WebSettings
from facelatch_hub.errors import HubError
from facelatch_hub.home import write_file

_NOT_PLAIN = (
    b"HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    b"This address begins with https://\n"
)


class Adapter(BuiltinSSLAdapter):
    """Cheroot's own shakes hands in the one thread that accepts, where a silent client would
    keep all others waiting. This one leaves that to `shake_hands`."""

    def __init__(self, web: WebSettings, section: str) -> None:
        self._web = web
        try:
            super().__init__(*map(str, _files(web)))
        except ssl.SSLError:
            files = f"{section}.cert_file and {section}.key_file"
            raise HubError(f"{files} are no certificate and key") from None

    def wrap(self, sock: Any) -> Any:
        secured = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return secured, {"wsgi.url_scheme": "https", "HTTPS": "on"}

    def renew(self) -> None:
        """Of the hub's own certificate. New connections get the new one."""
        self.context.load_cert_chain(*_files(self._web))


def shake_hands(connection: ssl.SSLSocket) -> bool:
    """Whether the connection is secured. It returns at once if it already was."""
    try:
        connection.do_handshake()
    except OSError as error:
        if getattr(error, "reason", None) == "HTTP_REQUEST":
            with suppress(OSError):
                os.write(connection.fileno(), _NOT_PLAIN)
        return False
    return True


def browsers_authority() -> str:
    """It is kept, so that its fingerprint stays the same until the hosts change."""
    hub = current()
    if not hub.config.web.own_certificate:
        raise HubError("the console's certificate is not the hub's own: see [web] in hub.toml")
    path, authority, hosts = hub.home.browsers_authority, hub.keys.authority, _hosts()
    if not (path.exists() and authority.is_confined_to(read_text(path), hosts)):
        write_file(path, authority.confined_to(hosts))
    return read_text(path)


def download_authority(request: HttpRequest) -> HttpResponse:
    """It is public, and is needed before anyone can log in safely."""
    if not current().config.web.own_certificate:
        raise Http404
    headers = {"Content-Disposition": 'attachment; filename="facelatch-authority.crt"'}
    return HttpResponse(browsers_authority(), "application/x-x509-ca-cert", headers=headers)


def _hosts() -> tuple[str, ...]:
    return tuple(dict.fromkeys(host.strip("[]") for host in current().config.web.hosts))


def _files(web: WebSettings) -> tuple[Path, Path]:
    hub = current()
    path, authority = hub.home.console_identity, hub.keys.authority
    if web.cert_file and web.key_file:
        return web.cert_file, web.key_file
    if not (path.exists() and authority.keeps(read_text(path), _hosts())):
        write_file(path, authority.console_identity(_hosts()))
    browsers_authority()
    return path, path
