"""Telling systemd how we are. Outside a unit, nothing is sent."""

import os
import socket
from contextlib import suppress


def notify(word: str) -> None:
    """Never blocks: the door loop calls it."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):
        address = "\0" + address[1:]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection, suppress(OSError):
        connection.sendto(word.encode(), socket.MSG_DONTWAIT, address)
