"""The files that Mosquitto and the hub's own connection read."""

import getpass
from datetime import datetime, timezone
from pathlib import Path

from facelatch.config import read_text
from facelatch.fleet.certificate import RENEW_WITHIN, valid_until
from facelatch.messages.alert import ALERTS
from facelatch.messages.sealed import MAX_PACKET_BYTES, to_door, to_hub
from facelatch_hub.boot import current
from facelatch_hub.home import write_file
from facelatch_hub.models import Board, Listener

PUBLIC = ("decision", "log", "availability", "status")
HUB_USERNAME = "hub"

CONFIG = """\
# Written by facelatch-hub from hub.toml. Changes here are lost.
user {user}
listener {port} {listen}
cafile {home.authority}
certfile {home.broker_identity}
keyfile {home.broker_identity}
tls_version tlsv1.2
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {home.broker_acl}
max_packet_size {packet}
max_queued_messages 100000
max_queued_bytes 200000000
set_tcp_nodelay true
# Doors and hub ask each other again for whatever is lost, so the broker keeps nothing on disk.
persistence false
persistent_client_expiration 14d
log_dest stderr
log_type error
log_type warning
"""


def refresh() -> str:
    """Write what is out of date, certificates included. The result changes when a file has."""
    hub = current()
    home, broker = hub.home, hub.config.broker
    write_file(home.authority, hub.keys.authority.pem)
    _renew(home.identity, HUB_USERNAME, ())
    acl = write_acl()
    if not broker.managed:
        return acl
    reached = broker.as_doors_see_it()
    hosts = tuple(dict.fromkeys((reached.host, "localhost")))
    values = {"port": reached.port, "listen": broker.listen, "packet": MAX_PACKET_BYTES}
    write_file(home.broker_config, CONFIG.format(user=getpass.getuser(), home=home, **values))
    return acl + _renew(home.broker_identity, "broker", hosts)


def write_acl() -> str:
    rules = {
        HUB_USERNAME: [
            *(f"read facelatch/+/{leaf}" for leaf in (*PUBLIC, "to-hub")),
            f"write {to_door('+', '+')}",
            f"readwrite {ALERTS}",
        ]
    }
    for board in Board.objects.select_related("door").order_by("pk"):
        rules[board.username] = own = _door_rules(board)
        # Once used, an invitation can carry sealed messages, which it can neither sign nor open.
        rules[board.invited_username] = own[:2] if board.joined else own
    for listener in Listener.objects.order_by("pk"):
        rules[listener.username] = [
            *(f"read facelatch/+/{leaf}" for leaf in PUBLIC),
            f"read {ALERTS}",
            "read homeassistant/device/+/config",
            "readwrite homeassistant/status",
        ]
    text = "# Written by facelatch-hub. Changes here are lost.\n"
    for user, topics in rules.items():
        text += f"\nuser {user}\n" + "".join(f"topic {topic}\n" for topic in topics)
    write_file(current().home.broker_acl, text)
    return text


def _door_rules(board: Board) -> list[str]:
    name = board.door.name
    own_messages = f"read {to_door(name, board.id)}"
    if board.retired:  # it may still hear that it is dismissed
        return [own_messages]
    return [
        own_messages,
        f"write {to_hub(name)}",
        *(f"write facelatch/{name}/{leaf}" for leaf in PUBLIC),
        f"write homeassistant/device/facelatch_{name}/config",
        "read homeassistant/status",
    ]


def _renew(path: Path, name: str, hosts: tuple[str, ...]) -> str:
    authority = current().keys.authority
    identity = read_text(path) if path.exists() else ""
    ours = authority.issued(identity, hosts)
    if not ours or valid_until(identity) - datetime.now(timezone.utc) < RENEW_WITHIN:
        identity = authority.identity(name, hosts=hosts)
        write_file(path, identity)
    return identity
