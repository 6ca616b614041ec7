"""The main process's part in enrolment by use: offers to the hub, codes, and the lights."""

import threading
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from facelatch.control.requests import Progress
from facelatch.daemon import ipc
from facelatch.daemon.supervisor import Supervisor
from facelatch.door.clock import Clock
from facelatch.door.keypad import PIN_WAIT_S
from facelatch.door.readers import CANCEL, ENTER
from facelatch.door.signals import Cue
from facelatch.errors import FacelatchError
from facelatch.fleet.packing import pack
from facelatch.gallery.person import Person
from facelatch.messages.log import EventBody
from facelatch.messages.looks import CODE_DIGITS, OFFER_S, LookOffer, LookRequest, TakenLook

CODE_TRIES, CODE_TRIES_WITHIN_S = 5, 300
CODE_ANSWER_S = 5  # after this, whoever typed it may have gone
RETRY_CUE_EVERY_S = 2.5


@dataclass
class _Offer:
    at_s: float
    of_code: bool
    ticket: UUID | None = None


class LookOffers:
    """Any thread may call it, and every call returns at once. Without `connect` it does nothing."""

    def __init__(
        self,
        camera: Supervisor,
        clock: Clock,
        show: Callable[[Cue], object],
        note: Callable[[EventBody], None],
    ) -> None:
        self._camera, self._clock, self._show, self._note = camera, clock, show, note
        self._send: Callable[[LookOffer | TakenLook], None] | None = None
        self._in_touch: Callable[[], bool] = lambda: False
        self._offers: dict[UUID, _Offer] = {}
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._digits, self._typed_s = "", 0.0
        self._unproven_s: deque[float] = deque(maxlen=CODE_TRIES)  # codes since the last right one

    def connect(
        self, send: Callable[[LookOffer | TakenLook], None], in_touch: Callable[[], bool]
    ) -> None:
        self._send, self._in_touch = send, in_touch

    def on_admission(self, person: Person, *, by_card: bool) -> None:
        if self._send and self._in_touch() and person.access.consent:
            offer = self._open(of_code=False)
            self._camera.send(ipc.MarkVisitor(offer, person.id))
            self._send(LookOffer(id=offer, person=UUID(person.id), by_card=by_card))

    def on_key(self, key: str, now_s: float) -> None:
        """One that no PIN was awaiting."""
        digits = self._digits if now_s - self._typed_s < PIN_WAIT_S else ""
        self._digits = "" if key in (ENTER, CANCEL) else (digits + key)[: CODE_DIGITS + 1]
        self._typed_s = now_s
        if not (self._send and key == ENTER and len(digits) == CODE_DIGITS):
            return
        tries = [each for each in list(self._unproven_s) if now_s - each < CODE_TRIES_WITHIN_S]
        if len(tries) == CODE_TRIES:
            self._refuse("too many wrong codes were tried")
        elif not self._in_touch():
            self._refuse("the hub does not answer")
        else:
            self._unproven_s.append(now_s)
            self._send(LookOffer(id=self._open(of_code=True), code=digits))

    def on_request(self, request: LookRequest) -> None:
        with self._lock:
            offer = self._offers.get(request.id)
            if offer is None or offer.ticket:
                return
            offer.ticket = request.ticket
            if offer.of_code:
                del self._offers[request.id]
        if not offer.of_code:
            self._camera.send(ipc.TakeLook(request.id))
        elif request.ticket is None:
            self._refuse("it is wrong, used, too old or for another door")
        elif self._clock.monotonic() - offer.at_s > CODE_ANSWER_S:
            self._refuse("the hub answered too late")
            self._deliver(request.ticket, None)
        else:
            self._unproven_s.clear()
            self._stopped.clear()
            threading.Thread(target=self._scan, args=[request.ticket], daemon=True).start()

    def on_look(self, taken: ipc.LookTaken) -> None:
        with self._lock:
            offer = self._offers.pop(taken.offer, None)
        if offer and offer.ticket:
            self._deliver(offer.ticket, taken.enrolment, company=taken.company)

    def stop_scan(self) -> None:
        self._stopped.set()

    def _open(self, *, of_code: bool) -> UUID:
        new, now_s = uuid.uuid4(), self._clock.monotonic()
        with self._lock:
            self._offers = {k: e for k, e in self._offers.items() if now_s - e.at_s < 2 * OFFER_S}
            self._offers[new] = _Offer(now_s, of_code)
        return new

    def _scan(self, ticket: UUID) -> None:
        poses, cued_s = -1.0, self._clock.monotonic()

        def light(progress: Progress) -> None:
            nonlocal poses, cued_s
            if self._stopped.is_set():
                raise ConnectionAbortedError("the hub has called it off")
            now_s = self._clock.monotonic()
            if progress.fraction > poses:
                poses, cued_s = progress.fraction, now_s
                self._show("waiting")
            elif progress.hint and now_s - cued_s > RETRY_CUE_EVERY_S:
                cued_s = now_s
                self._show("retry")

        try:
            enrolment = self._camera.run_task(ipc.ScanUnattended(), light)
        except (FacelatchError, ConnectionAbortedError) as error:
            self._note(EventBody(event="scan_failed", detail=str(error)))
            self._show("denied")
            self._deliver(ticket, None)
        else:
            self._note(EventBody(event="scanned"))
            self._show("scanned")
            self._deliver(ticket, enrolment)

    def _deliver(self, ticket: UUID, enrolment: bytes | None, *, company: bool = False) -> None:
        assert self._send
        face = pack(enrolment, self._clock.wall()) if enrolment else None
        self._send(TakenLook(ticket=ticket, face=face, company=company))

    def _refuse(self, why: str) -> None:
        self._note(EventBody(event="code_refused", detail=why))
        self._show("denied")
