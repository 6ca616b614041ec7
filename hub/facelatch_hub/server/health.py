"""Whether a hub is serving, as seen from another process on its machine."""

import http.client
import ssl
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

from facelatch.doctor.result import Result
from facelatch.home import lack_of_space
from facelatch.link.session import LinkDown
from facelatch_hub.backups.nightly import NIGHTLY_FOLDER, kept_in, overdue
from facelatch_hub.boot import current
from facelatch_hub.doors import fleet
from facelatch_hub.home import SERVICE_HOME
from facelatch_hub.models import Site
from facelatch_hub.sync.connection import Connection

SEE_THE_LOG = "see whether the hub runs, and read `journalctl -u facelatch-hub`"
WAIT_S = 10


def examine(since: datetime | None = None) -> Iterator[Result]:
    """A worker's sign of life counts only if it is later than `since`."""
    yield _check_console()
    yield _check_broker()
    seen = Site.objects.get().worker_seen
    if seen and fleet.worker_is_up() and (since is None or seen > since):
        yield Result("worker", "ok", "it is in touch with the broker")
    else:
        yield Result("worker", "failed", "none is in touch with the broker", SEE_THE_LOG)
    home = current().home.folder
    if shortage := lack_of_space(home):
        yield Result("disk", "warning", shortage)
    if home == SERVICE_HOME and NIGHTLY_FOLDER.is_dir():
        yield _check_backups()


def _check_console() -> Result:
    web = current().config.web
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.listen, web.listen)
    connection = http.client.HTTPConnection(address, web.port, WAIT_S)
    if web.tls:
        # It asks whether the page is served, and sends nothing that needs protecting.
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(address, web.port, timeout=WAIT_S, context=anyone)
    headers = {"Host": "localhost", "X-Forwarded-Proto": "https"}
    try:
        with closing(connection):
            connection.request("GET", "/log-in", headers=headers)
            status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "strerror", None) or error
        return Result("console", "failed", f"{web.url}: {cause}", SEE_THE_LOG)
    if status != 200:
        return Result("console", "failed", f"its log-in page answers {status}", SEE_THE_LOG)
    return Result("console", "ok", web.url)


def _check_broker() -> Result:
    try:
        with closing(Connection([])) as connection:
            connection.gather(0)
    except LinkDown as error:
        return Result("broker", "failed", str(error), SEE_THE_LOG)
    return Result("broker", "ok", current().config.broker.url)


def _check_backups() -> Result:
    fix = "read `journalctl -u facelatch-hub-backup`, and make one with `systemctl start` on that"
    if not (kept := kept_in(NIGHTLY_FOLDER)):
        return Result("backup", "warning", f"there is none in {NIGHTLY_FOLDER}", fix)
    if fault := overdue():
        return Result("backup", "warning", fault, fix)
    return Result("backup", "ok", str(kept[-1]))
