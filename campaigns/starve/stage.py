"""The site that is starved, and the questions that every fault asks of it."""

import shutil
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

from campaigns.site import Site
from campaigns.starve.disk import Disk
from facelatch.daemon import health, standby
from facelatch.fleet import hub_client
from facelatch.link import session
from facelatch.messages.status import Status
from facelatch.model import SHIPPED
from facelatch_hub.accounts import accounts
from facelatch_hub.alerts import notifier
from facelatch_hub.doors import fleet
from facelatch_hub.models import Event
from facelatch_hub.sync import connection, recorder
from facelatch_hub.worker import jobs
from hub_rig import ADMIN, add_person
from waiting import eventually

SILENT_S = 1.5


class Stage:
    def __init__(self, later: ExitStack, folder: Path, *, mount: bool) -> None:
        hub_client.SILENCE_S = session.ANSWER_WAIT_S = connection.WAIT_S = SILENT_S
        fleet.WORKER_SILENCE, recorder.SIGN_OF_LIFE_S = timedelta(seconds=SILENT_S), 0.2
        notifier.RETRY_AFTER = timedelta(seconds=0.2)
        jobs.MONITOR_EVERY_S = standby.RETRY_S = health.ROUND_S = 0.1
        self.door_disk = later.enter_context(closing(Disk(folder / "card", mount)))
        self.hub_disk = later.enter_context(closing(Disk(folder / "disk", mount)))
        self.site = Site(later, folder, self.hub_disk.folder, alerts={"silent_s": SILENT_S})
        self.site.rig.folder = self.door_disk.folder
        self.folder, self.hub, self.door = folder, self.site.hub, self.site.join("front")
        self.model = Path(shutil.copytree(SHIPPED, folder / "model"))
        with self.door.home.config.open("a") as config:
            config.write(f'[recognition]\nmodel = "{self.model}"\n')
        self.member = add_person("member-1", face="member-1").pk
        self.token = accounts.add_token(ADMIN, "campaign", "administrator")
        self.site.start()
        self.door.start()
        self.await_health()

    def await_alarm(self, name: str, words: str) -> None:
        """On the door's socket. The ways out are tried while it stands."""
        eventually(lambda: words in self.door.alarms().get(name, ""))
        self.door.ask(self.door.try_ways_out)

    def await_published_alarm(self, name: str, words: str) -> None:
        """On the `status` topic, as Home Assistant would see it."""
        eventually(lambda: self.door.pid and words in self._published().get(name, ""))
        self.door.ask(self.door.try_ways_out)

    def await_alert(self, kind: str) -> None:
        eventually(lambda: self.hub.pid and kind in self.site.alerts())

    def await_health(self) -> None:
        """Door and hub are in step, no alarm is left, and the member is let in."""
        self.door.await_service()
        self.site.await_in_step(self.door)
        assert self.door.admits(self.member)
        eventually(lambda: not self.door.alarms())
        self.door.ask(self.door.try_ways_out)

    def await_whole_log(self) -> None:
        written = {entry.id for entry in self.door.entries()}
        eventually(lambda: written <= set(Event.objects.values_list("entry_id", flat=True)))

    def _published(self) -> dict[str, str]:
        mqtt = self.site.rig.hub.mqtt
        heard: list[bytes] = []
        with suppress(session.LinkDown), closing(session.Session(mqtt, "-", "5")) as listener:
            listener.open()
            listener.subscribe("facelatch/front/status", heard.append)
            eventually(lambda: listener.pump(0.05) or heard)
        return Status.model_validate_json(heard[-1]).alarms if heard else {}
