"""What door and hub do with messages. Messages are spoilt before they are sealed, as a faulty or
stolen peer would send them, and also after. The handlers are called without their threads."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any
from urllib.parse import quote, urlencode
from uuid import uuid4

from django.db import transaction
from django.test import Client
from pydantic import ValidationError

from bare_door import BareDoor
from campaigns.door import stored_face
from campaigns.fuzz.spoil import Reader, as_bytes, as_json
from facelatch.control import requests
from facelatch.door.access import Access
from facelatch.errors import FacelatchError
from facelatch.fleet.membership import Membership
from facelatch.fleet.seal import Seal
from facelatch.gallery.person import Person
from facelatch.messages import commands, policy, sync, upkeep
from facelatch.messages.log import DecisionBody, EventBody
from facelatch_hub.accounts import accounts
from facelatch_hub.boot import current
from facelatch_hub.models import Board
from facelatch_hub.sync import gateway, ingest, recorder, refusals
from facelatch_hub.sync.connection import Connection, Heard
from facelatch_hub.worker import monitor
from hub_rig import ADMIN, Rig, add_person, sample_face

NOW = datetime.now(timezone.utc)
ACCESS = Access(card="12:345", valid_until=date(2040, 1, 1), hours=("mon-fri 08:00-18:00",))
MEMBER = sync.Member(id=uuid4(), name="member-1", access=ACCESS, face="0" * 16)


class Refused(FacelatchError):
    """For a handler that refuses without raising."""


@dataclass
class Text:
    """What `Seal.close` takes for a message."""

    data: bytes

    def model_dump_json(self) -> str:
        return self.data.decode(errors="replace")


class Loopback(Connection):
    """The hub's connection, with no broker behind it."""

    def __init__(self) -> None:
        super().__init__(())
        self.arriving: list[Heard] = []

    def gather(self, wait_s: float) -> list[Heard]:
        return self.arriving

    def send(self, topic: str, payload: str) -> None:
        pass

    def deliver(self, topic: str, payload: str, *, retain: bool = False) -> bool:
        return True


def readers(rig: Rig) -> Iterator[Reader]:
    logging.getLogger("django.request").setLevel(logging.CRITICAL)
    logging.getLogger("facelatch").setLevel(logging.CRITICAL)
    gateway.HELLO_WAIT_S = 0
    person = add_person(face="member-1", card="77")
    door = rig.start(rig.joined_home("front"))
    door.hub_client.stop()
    door.uplink.stop()
    membership = Membership.read(door.home)
    assert membership
    yield from _at_the_hub(door, membership)
    yield from _at_the_door(door, membership)
    yield _api(f"people/{person.pk}")


def _at_the_door(door: BareDoor, membership: Membership) -> Iterator[Reader]:
    hub_client, gallery_writer = door.hub_client, door._gallery_writer
    hub = Seal("front", membership.board, current().keys.keyring, membership.keys.public)
    nonce, connection = "a" * 32, hub_client._commands.connection

    def hear(payload: bytes) -> None:
        hub_client._gallery_sync._nonce = nonce
        hub_client._misunderstood_at_s = None  # or only the first that it cannot read is logged
        with _refusing("facelatch.fleet.hub_client"):
            hub_client._hear((payload, False))
        hub_client._rollout.turn()
        hub_client._report(door.status())
        assert not door.released, "a door that allows no commands was released"

    def seal(data: bytes) -> bytes:
        return hub.close(Text(data), "to-door").encode()

    settings = policy.Adjustments(release_s=2, timezone="UTC", holidays=(date(2040, 1, 1),))
    offer = policy.ModelOffer(id="b" * 12, sha256="c" * 64, size=2)
    page = sync.Page(
        nonce=nonce,
        position=sync.Position(stamp="e", version=1),
        challenge="c",
        policy=policy.Policy(settings=settings, model=offer),
        removals=(uuid4(),),
        erased=(sync.Erased(id=uuid4(), face=MEMBER.face),),
        buckets=(sync.Bucket(number=sync.bucket_of(MEMBER.id), members=(MEMBER,)),),
        faces=(sync.FaceDelivery(id=MEMBER.id, digest=MEMBER.face, face=_light_face()),),
        audit_after=sync.FIRST_ID,
        wanted=(MEMBER.id,),
    )
    order = {"id": uuid4(), "door": "front", "sender": "someone", "connection": connection}
    messages = _json(
        *[page] * 4,
        commands.Command(**order, action="unlock", expires=NOW, deadline_s=1e9),
        upkeep.Resend(journal_id=door.journal.id, after_seq=0),
        upkeep.FilePart(sha256=offer.sha256, offset=0, data=b"ab"),
        upkeep.Certificate(pem=current().keys.authority.pem),
    )
    yield Reader("messages to a door", lambda data: hear(seal(data)), messages, as_json, 2)
    yield Reader("envelopes to a door", hear, [seal(messages[-2])], as_json)

    def ask(line: bytes) -> None:
        try:
            request = requests.REQUEST.validate_json(line)
        except ValidationError:
            raise Refused("it is no request") from None
        if isinstance(request, requests.SavePerson):
            request = request.model_copy(update={"seen_version": door.gallery.version})
        if isinstance(request, requests.GalleryRequest):
            gallery_writer.handle(request)
        door.gallery.people()  # nothing that was stored may spoil the rest

    person = Person(name="member-2", access=ACCESS.model_copy(update={"card": None}))
    face = stored_face().model_copy(update={"enrolment": b"a", "template": None})
    cached = {"version": "1", "data": b"a"}
    lines = _json(
        requests.SavePerson(seen_version=0, person=person, face=face),
        requests.RemovePerson(person_id=person.id, face_only=True),
        requests.CacheTemplate(person_id=person.id, face_revision=1, template=cached),
    )
    yield Reader("control socket", ask, lines, as_json, 2)


def _at_the_hub(door: BareDoor, membership: Membership) -> Iterator[Reader]:
    ingester = ingest.LogIngester()
    ingester.connection = wire = Loopback()
    decision = DecisionBody(outcome="match", reason="alike", granted=True, score=0.9)
    bodies = (
        decision.model_copy(update={"person_id": str(MEMBER.id)}),
        EventBody(event="forced_open", detail="it was"),
    )
    entries = tuple(door.journal.append(body, NOW) for body in bodies)
    door.alarms["camera"] = "it has failed"
    holdings = sync.Holdings(after=sync.FIRST_ID, through=None, people=(MEMBER,))
    fresh = {"challenge": Board.objects.get().challenge, "people": 1}
    first = door.hub_client._report(door.status()).model_copy(update=fresh)
    report = first.model_copy(update={"holdings": holdings, "serial": first.serial + 1})
    [hello] = _json(upkeep.Hello(keys=membership.keys.public))

    def seal(data: bytes, by: Seal = membership.seal) -> bytes:
        return by.close(Text(data), "to-hub").encode()

    def converse(*payloads: bytes, entry: bytes | None = None) -> None:
        """All that follows from them is done, and then undone."""
        records = recorder.Recorder()
        doors = gateway.DoorGateway(records)
        doors.connection = records.connection = wire
        with _undone(), _refusing("facelatch_hub.sync.refusals"):
            for payload in payloads:
                refusals._quiet_until_s = 0
                doors.hear([Heard("front", "to-hub", payload)])
                doors.answer()
                records.record()
            if entry is not None:
                wire.arriving = [Heard("front", "log", entry)]
                ingester.turn()
            doors.answer()
            monitor.AlertMonitor(wire, records).turn()
            records.make_rounds()

    def greet(data: bytes) -> None:
        converse(seal(data, membership.invitation_seal), opening[1])

    def log(data: bytes) -> None:
        signed = membership.seal.sign_entry(data.decode(errors="replace"))
        converse(opening[0], entry=signed.encode())

    opening = seal(hello, membership.invitation_seal), seal(_json(first)[0])
    messages = _json(
        *[report] * 4,
        upkeep.Backfill(journal_id=door.journal.id, after_seq=0, through_seq=3, entries=entries),
        upkeep.FileRequest(sha256="c" * 64, offset=0),
        door.hub_client._renewer.request(),
        commands.Coaching(id=uuid4(), hint="closer", fraction=0.5),
    )
    yield Reader("hello to the hub", greet, [hello], as_json, 20)
    yield Reader("messages to the hub", lambda d: converse(*opening, seal(d)), messages, as_json, 4)
    yield Reader(
        "envelopes to the hub", lambda d: converse(opening[0], d), opening[1:], as_bytes, 20
    )
    yield Reader("log entries", log, _json(*entries), as_json, 5)


def _api(person: str) -> Reader:
    token = accounts.add_token(ADMIN, "campaign", "administrator")
    client = Client(headers={"Authorization": f"Bearer {token}"}, SERVER_NAME="localhost")
    details = {"name": "Example Person", "employee_number": "7", "groups": ["All doors"]}
    details |= ACCESS.model_dump(mode="json", exclude={"v", "consent", "lost_cards", "pin"})
    details["retention_days"] = 9
    calls: list[tuple[str, str, dict[str, Any]]] = [
        ("POST", "people", details),
        ("PATCH", person, details),
        ("PUT", f"{person}/consent", {"note": "signed"}),
        ("POST", "groups", {"name": "Night", "doors": ["front"], "hours": ["daily 22:00-06:00"]}),
        ("POST", "doors", {"name": "back", "description": "the yard"}),
        ("PATCH", "doors/front/settings", {"release_s": 2, "holidays": ["2040-01-01"]}),
        ("GET", "people", {"search": "member", "limit": 5, "offset": 0}),
        ("GET", "events", {"door": "front", "since": "2030-01-01T00:00:00Z", "before": 5}),
        ("GET", "audit", {"before": 5, "limit": 5}),
    ]

    def call(data: bytes) -> None:
        number, _, body = data.partition(b" ")
        method, path, _ = calls[int(number)]
        with _undone():
            query = _query(body) if method == "GET" else ""
            url = f"/api/v1/{path}"
            response = client.generic(method, url, body, "application/json", QUERY_STRING=query)
        assert response.status_code < 500, response.content
        if response.status_code >= 400:
            raise Refused(response.content.decode())

    def spoil(sample: bytes, chance: Any) -> bytes:
        number, _, body = sample.partition(b" ")
        return number + b" " + as_json(body, chance)

    samples = [f"{number} {json.dumps(each[2])}".encode() for number, each in enumerate(calls)]
    return Reader("REST API", call, samples, spoil, 2)


def _query(body: bytes) -> str:
    try:
        return urlencode(json.loads(body), errors="surrogatepass")
    except (ValueError, TypeError):
        return quote(body)


def _light_face() -> sync.PackedFace:
    return sample_face().model_copy(update={"signature": b"a"})


def _json(*messages: Any) -> list[bytes]:
    return [message.model_dump_json().encode() for message in messages]


@contextmanager
def _undone() -> Iterator[None]:
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@contextmanager
def _refusing(logger_name: str) -> Iterator[None]:
    """These handlers tell only their log."""
    logger, told = logging.getLogger(logger_name), list[str]()

    def keep(record: logging.LogRecord) -> bool:
        told.append(record.getMessage())
        return False

    logger.setLevel(logging.DEBUG)
    logger.addFilter(keep)
    try:
        yield
    finally:
        logger.removeFilter(keep)
    if told:
        raise Refused(told[0])
