"""Sending the journal to the `log` topic: in order, and at least once."""

import time
from collections.abc import Callable
from functools import partial

from facelatch.link.journal import Journal
from facelatch.link.session import Session
from facelatch.messages.base import topic

WINDOW = 10  # within the in-flight limit of common brokers
REFUSED_WAIT_S = 5.0


class Outbox:
    """Sends a window of entries, and moves the journal's cursor past those that were accepted."""

    def __init__(
        self, journal: Journal, session: Session, sign: Callable[[str], str] = str
    ) -> None:
        self._journal = journal
        self._session = session
        self._sign = sign
        self._window: list[int] = []
        self._answers: dict[int, bool] = {}
        self._resume_at = 0.0
        self._refused = False

    def advance(self) -> None:
        if len(self._answers) < len(self._window):
            return
        self._settle()
        if self._journal.backlog and time.monotonic() >= self._resume_at:
            # One at a time after a refusal, so that no entry overtakes a refused one.
            self._send(1 if self._refused else WINDOW)

    def _send(self, count: int) -> None:
        last_seq = self._journal.last_seq
        entries = self._journal.after(self._journal.sent_seq, count)
        if not entries:  # they expired while the door had no broker
            self._journal.mark_sent(last_seq)
        for entry in entries:
            self._window.append(entry.seq)
            answered = partial(self._answers.__setitem__, entry.seq)
            self._session.publish(
                topic(entry.door, "log"), self._sign(entry.model_dump_json()), answered=answered
            )

    def _settle(self) -> None:
        accepted = None
        for seq in self._window:
            self._refused = not self._answers[seq]
            if self._refused:
                self._resume_at = time.monotonic() + REFUSED_WAIT_S
                break
            accepted = seq
        self._window.clear()
        self._answers.clear()
        if accepted:
            self._journal.mark_sent(accepted)
