"""The thread that deals with the hub. The uplink carries its messages, and waits for none."""

import hashlib
import logging
import queue
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from facelatch.config import Config
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.requests import ControlError
from facelatch.errors import FacelatchError
from facelatch.fleet import board_setup, limits
from facelatch.fleet.certificate import Renewer
from facelatch.fleet.door_control import DoorControl
from facelatch.fleet.gallery_sync import GallerySync
from facelatch.fleet.membership import Membership
from facelatch.fleet.network_fetcher import NetworkFetcher
from facelatch.fleet.remote_commands import RemoteCommands
from facelatch.fleet.rollout import Rollout
from facelatch.fleet.seal import Forgery, NotUnderstood, read_envelope
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.link.session import Session
from facelatch.messages.commands import Command
from facelatch.messages.directions import TO_DOOR, ToDoor, ToHub
from facelatch.messages.log import EventBody
from facelatch.messages.looks import LookRequest
from facelatch.messages.passage import GOOD_FOR_S, Occupants
from facelatch.messages.sealed import to_door, to_hub
from facelatch.messages.status import Status
from facelatch.messages.sync import LEARNED_LOOKS, PERIODS, WALK_TEST, Page, Report
from facelatch.messages.upkeep import (
    MAX_BACKFILL,
    Backfill,
    Certificate,
    Dismissal,
    FilePart,
    Hello,
    Resend,
)

log = logging.getLogger(__name__)

LOOK_S = 0.5
HEARTBEAT_S = 15.0
ASK_AGAIN_FIRST_S, ASK_AGAIN_MAX_S = 1.0, 10.0
BUSY_HUB_S = 4.0  # one that has just answered is given this long: a whole fleet may be asking
NEWS_EVERY_S = 1.0
SILENCE_S = 120.0
RENEWAL_EVERY_S = 60.0
MOST_WAITING = 20
MISUNDERSTANDING_S = 60.0  # its alarm lasts at least this long

_ROUTINE = {"backlog", "timings", "gallery_version", "people"}  # these wait for the heartbeat


@dataclass(frozen=True)
class Stores:
    gallery: Gallery
    gallery_writer: GalleryWriter
    journal: Journal
    own_model_id: str


class HubClient:
    def __init__(
        self,
        home: Home,
        config: Config,
        membership: Membership,
        stores: Stores,
        door_control: DoorControl,
    ) -> None:
        self._config, self._membership, self._door_control = config, membership, door_control
        self._journal, self._seal = stores.journal, membership.seal
        self._gallery_sync = GallerySync(
            home, membership.board, stores.gallery, stores.gallery_writer, door_control
        )
        self._commands = RemoteCommands(membership.door, config.hub, door_control, self.send)
        self._rollout = Rollout(
            home, config, stores.gallery, stores.own_model_id, door_control, self.send
        )
        self._networks = NetworkFetcher(home, self.send)
        self._renewer = Renewer(home)
        self._run_id, self._serial = secrets.token_hex(16), 0
        # A message and whether it was retained; or None for a new connection.
        self._inbox: queue.Queue[tuple[bytes, bool] | None] = queue.Queue()
        self._outbox: deque[str] = deque(maxlen=MOST_WAITING)
        self._ring: Callable[[], None] | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="hub_client", daemon=True)
        self._greeted = self._answered = False
        self._reported_at_s = self._report_at_s = self._renew_at_s = 0.0
        self._patience_s = ASK_AGAIN_FIRST_S
        self._heard_at_s: float | None = None
        self._started_at_s = time.monotonic()
        self._news: object = None
        self._in_force = limits.in_force(config, self._gallery_sync.state.policy)
        self._followed: object = None
        self._misunderstood_at_s: float | None = None
        self._failure: str | None = None
        self.wants_new_connection = False
        # Nobody else knows it, so nobody can oust this door by connecting under its id.
        self.client_suffix = hashlib.sha256(membership.keys.signing).hexdigest()[:16]

    def start(self) -> None:
        self._follow_policy()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._commands.stop()
        self._inbox.put(None)
        self._thread.join()

    @property
    def model_id(self) -> str:
        return self._rollout.model_id

    @property
    def barred(self) -> bool:
        return self._gallery_sync.barred

    @property
    def in_touch(self) -> bool:
        lately = self._heard_at_s and time.monotonic() - self._heard_at_s < 2 * HEARTBEAT_S
        return bool(lately and self._ring)

    @property
    def alarms(self) -> dict[str, str]:
        silent = time.monotonic() - (self._heard_at_s or self._started_at_s) > SILENCE_S
        hub = "the hub does not answer: changes are not arriving" if silent else None
        if self._gallery_sync.dismissed:
            hub = "the hub has revoked this board, so it admits nobody: join it again"
        outdated = "a change from the hub is not stored, and nobody is admitted until it is"
        unclear = "the hub has sent what this door does not understand: bring both to one version"
        unmet = "; ".join(self._in_force.problems)
        problems = {
            "hub": hub,
            "sync": self._failure or (outdated if self._gallery_sync.outdated else None),
            "protocol": unclear if self._misunderstood_at_s else None,
            "certificate": self._renewer.problem,
            "model": self._rollout.problem,
            "settings": unmet and f"the hub's {unmet}",
        }
        return {name: problem for name, problem in problems.items() if problem}

    # The uplink's thread calls these four.

    def attach(self, session: Session, ring: Callable[[], None]) -> None:
        def heard(payload: bytes, retained: bool) -> None:
            if self._inbox.qsize() < MOST_WAITING:  # a flood must not fill the memory
                self._inbox.put((payload, retained))

        self._outbox.clear()
        self.wants_new_connection = False
        self._inbox.put(None)
        session.receive(to_door(self._seal.door, self._seal.board), heard)
        self._ring = ring

    def detach(self) -> None:
        self._ring = None

    def advance(self, session: Session) -> None:
        while self._outbox:
            session.publish_live(to_hub(self._seal.door), self._outbox.popleft())

    def sign_entry(self, entry_json: str) -> str:
        return self._seal.sign_entry(entry_json)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                item = self._inbox.get(timeout=LOOK_S)
            except queue.Empty:
                pass
            else:
                with self._surviving():
                    self._hear(item)
            with self._surviving():
                self._gallery_sync.erase_if_dismissed()
                self._rollout.turn()
                self._networks.turn()
            with self._surviving():
                if self._ring and not self._gallery_sync.dismissed:
                    self._report_if_due()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """The hub is asked again, whatever the cause."""
        try:
            yield
        except Exception as error:
            failure = f"what the hub sends cannot be used: {error}"
            if failure != self._failure:
                expected = isinstance(error, FacelatchError | OSError)
                log.error("%s", failure, exc_info=not expected)
            self._failure = failure

    def _hear(self, item: tuple[bytes, bool] | None) -> None:
        if item is None:
            self._commands.begin_connection()
            self._gallery_sync.renew_nonce()
            self._greeted, self._report_at_s, self._patience_s = False, 0.0, ASK_AGAIN_FIRST_S
            return
        payload, retained = item
        try:
            message = self._seal.open(read_envelope(payload), "to-door", TO_DOOR)
        except Forgery as error:
            log.debug("a message in the hub's name is ignored: %s", error)
            return
        except NotUnderstood as error:
            if not self._misunderstood_at_s:
                log.error("a message from the hub is ignored: %s", error)
            self._misunderstood_at_s = time.monotonic()
            return
        if not self._gallery_sync.dismissed and (isinstance(message, Dismissal) or not retained):
            self._take(message)

    def _take(self, message: ToDoor) -> None:
        match message:
            case Page() if self._gallery_sync.awaits(message):
                self._take_page(message)
            case Command():
                self._commands.obey(message)
            case LookRequest():
                self._door_control.take_look(message)
            case Occupants():
                self._take_occupants(message)
            case Resend() if message.journal_id == self._journal.id:
                self.send(self._backfill(message.after_seq))
            case FilePart():
                self._rollout.take(message)
                self._networks.take(message)
            case Certificate() if self._renewer.accept(message):
                self._door_control.note(EventBody(event="certificate_renewed"))
                self.wants_new_connection = True  # the invitation's certificate loses its rights
                if ring := self._ring:
                    ring()
            case Dismissal():
                self._gallery_sync.dismiss()
                self._networks.offered = ()
                self._door_control.note(EventBody(event="dismissed"))
                self._follow_policy()
                with suppress(ControlError):  # it has no lock, or its disk is what `_run` waits for
                    self._door_control.hold_open(0)

    def _take_page(self, page: Page) -> None:
        self._greeted, self._heard_at_s = True, time.monotonic()
        self._networks.offered = page.networks if self._config.hub.allow_model else ()
        if self._heard_at_s - (self._misunderstood_at_s or 0) > MISUNDERSTANDING_S:
            self._misunderstood_at_s = None
        try:
            more = self._gallery_sync.apply(page, self._follow_policy)
        finally:
            self._follow_policy()
        self._answered, self._failure = True, None
        self._patience_s = min(BUSY_HUB_S, ASK_AGAIN_MAX_S)
        self._report_at_s = 0.0 if more else self._reported_at_s + HEARTBEAT_S
        if time.monotonic() >= self._renew_at_s and (renewal := self._renewer.request()):
            self._renew_at_s = time.monotonic() + RENEWAL_EVERY_S
            self.send(renewal)

    def _take_occupants(self, message: Occupants) -> None:
        """One that was held back or is played again would refuse people who have since left."""
        ours = self._commands.connection, self._journal.id
        fresh = self._commands.connected_s - message.sent_s < GOOD_FOR_S
        if (message.connection, message.journal_id) == ours and fresh:
            ages_s = {str(person): age_s for person, age_s in message.ages_s.items()}
            self._door_control.learn_occupants(ages_s, message.heard_seq, message.sure)

    def _follow_policy(self) -> None:
        policy, may_hold = self._gallery_sync.state.policy, self._gallery_sync.may_hold_open
        if (policy, may_hold) != self._followed:
            in_force = limits.in_force(self._config, policy)
            self._door_control.configure(in_force.config, in_force.calendars if may_hold else ())
            self._rollout.want(policy.model, in_force.config)
            self._in_force, self._followed = in_force, (policy, may_hold)

    def _report_if_due(self) -> None:
        now_s, status = time.monotonic(), self._door_control.status()
        news = status.model_dump(exclude=_ROUTINE)
        eager = news != self._news and now_s >= self._reported_at_s + NEWS_EVERY_S
        if now_s < self._report_at_s and not eager:
            return
        self._reported_at_s, self._report_at_s = now_s, now_s + self._patience_s
        self._patience_s = min(2 * self._patience_s, ASK_AGAIN_MAX_S)
        if self._answered:  # until then the nonce stays, so that a slow answer still counts
            self._gallery_sync.renew_nonce()
        self._answered, self._news = False, news
        if not self._greeted:
            hello = Hello(keys=self._membership.keys.public)
            self._publish(self._membership.invitation_seal.close(hello, "to-hub"))
        self.send(self._report(status))

    def _report(self, status: Status) -> Report:
        self._serial += 1
        return Report(
            **self._gallery_sync.report_keys(),
            run=self._run_id,
            in_force=self._in_force.settings,
            own=limits.own_settings(self._config),
            allow_looser_mode=self._config.hub.allow_looser_mode,
            has_reader=self._config.has_reader,
            allow_card_only=limits.allows_card_only(self._config),
            features=(PERIODS, WALK_TEST, LEARNED_LOOKS),
            own_model=self._rollout.own_id,
            setup=board_setup.describe(self._config),
            serial=self._serial,
            status=status,
            allows=self._commands.allowed,
            time=self._door_control.clock.wall(),
            connection=self._commands.connection,
            connected_s=self._commands.connected_s,
            journal_id=self._journal.id,
            sent_seq=self._journal.sent_seq,
            certificate_until=self._renewer.until,
        )

    def _backfill(self, after_seq: int) -> Backfill:
        last_seq = self._journal.last_seq
        entries = self._journal.after(after_seq, MAX_BACKFILL)
        return Backfill(
            journal_id=self._journal.id,
            after_seq=after_seq,
            through_seq=entries[-1].seq if entries else last_seq,
            entries=tuple(entries),
        )

    def send(self, message: ToHub) -> None:
        self._publish(self._seal.close(message, "to-hub"))

    def _publish(self, envelope: str) -> None:
        """A message is for now: one that cannot go is dropped, never sent late."""
        if ring := self._ring:
            self._outbox.append(envelope)
            ring()
