"""An SMTP server on loopback that keeps what it is sent."""

from contextlib import contextmanager

from facelatch_hub.demo.mail import mail_sink

REFUSED = "unknown@a.example"


@contextmanager
def mailbox():
    """Yields `[alerts.email]` for it, and the list of its mail."""
    received = []
    with mail_sink(received.append, [REFUSED]) as settings:
        yield settings, received
