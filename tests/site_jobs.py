"""More steps for the trial: office jobs that once went wrong, each done while a door is offline."""

import re
import time
from contextlib import closing, contextmanager
from datetime import timedelta

import pyotp
import pytest

from hub_rig import ADMIN, AUDITOR, add_person, logged_in  # isort: skip (it boots Django)

from django.test import Client
from django.utils import timezone

from bench_door import BenchDoor
from facelatch.control.requests import Progress
from facelatch.door.keypad import PinHash
from facelatch_hub.access import groups, permissions, previews
from facelatch_hub.accounts import accounts
from facelatch_hub.alerts import alert_routing, alerts
from facelatch_hub.assignments import removals
from facelatch_hub.common.authorisation import changing
from facelatch_hub.credentials import credentials, enrolment
from facelatch_hub.doors import commands, doors, fleet
from facelatch_hub.errors import Invalid
from facelatch_hub.events import audit
from facelatch_hub.imports import importing
from facelatch_hub.models import Alert, Delivery, Event, Person, ReportSchedule, Role
from facelatch_hub.people import people
from facelatch_hub.reports import catalogue, schedules
from mailbox_server import REFUSED
from site_intent import DAY, NIGHT
from site_trial import PASSPHRASE, Trial
from waiting import eventually

PIN, DURESS = "7391", "5027"


class WholeTrial(Trial):
    def _deck(self):
        return [*super()._deck(), *self.jobs()]

    def jobs(self):
        return [
            *(self.bring_and_disable_by_number, self.second_factor_and_alert_over_a_restore),
            *(self.lift_door_by_door, self.lose_card_offline_and_come_back),
            *(self.put_a_number_with_a_slash, self.read_the_audit_trail, self.mail_odd_things),
            *(self.cards_at_a_strict_door, self.pins_and_a_scan),
        ]

    def bring_and_disable_by_number(self):
        self.settle()  # or a review might keep the newcomer out
        self.back_up()
        name = self.hire(["All doors"])
        self.settle()
        self.cut_link()
        self.restore()
        self.review(bring=True)
        self.cut_link()
        assert not people.upsert(ADMIN, name, {"name": name, "enabled": False})[1]
        self._note("people", name, enabled=False)
        assert not Person.objects.get(name=name).enabled

    def second_factor_and_alert_over_a_restore(self):
        account = accounts.add(ADMIN, f"clerk-{next(self._numbers)}", "viewer", PASSPHRASE)
        self.back_up()
        self.cut_link()
        app, client = pyotp.TOTP(pyotp.random_base32()), logged_in(account)
        for _ in range(2):
            sent = {"secret": app.secret, "current": PASSPHRASE, "code": app.now()}
            client.post("/me/second-factor", sent)
        earlier = self._sound("duress")
        self.restore()
        assert accounts.get(account.username).second_factor
        assert self._sound("duress") > earlier

    def lift_door_by_door(self):
        self.revoke()
        self.cut_link()
        self._lock_down(None, True)
        for name in sorted(self.posts):
            self._lock_down([name], False)
        self.add_door()
        assert not any(doors.get(name).lockdown for name in self.posts)

    def lose_card_offline_and_come_back(self):
        self.settle()
        person = people.find(name := self.hire(["All doors"]))
        self.settle()
        self.link.cut.add(away := self._a_door())
        self.lose_card(name)
        self._check()
        assert away in [each.door.name for each in removals.listed() if each.what == "card"]
        self.leave(name)
        self._edit(name, enabled=True, groups={"All doors"})
        importing.apply(ADMIN, f"Employee number,Name,Card\n{name},{name},{person.card}".encode())
        assert not people.get(person.id).cards

    def put_a_number_with_a_slash(self):
        name = self.hire(["All doors"])
        person = people.change(ADMIN, people.find(name).id, {"employee_number": f"HR/{name}"})
        self.numbered.remove(name)
        self.cut_link()
        token = {"Authorization": f"Bearer {accounts.add_token(ADMIN, name, 'operator')}"}
        answer = Client(SERVER_NAME="localhost", headers=token).put(
            f"/api/v1/employees/HR%2F{name}", {"name": name, "enabled": False}, "application/json"
        )
        assert answer.json()["id"] == str(person.id)
        self._note("people", name, enabled=False)

    def read_the_audit_trail(self):
        self.cut_link()
        card = f"201:{60_000 + next(self._numbers)}"
        credentials.add_card(ADMIN, people.find(self.hire()).id, card)
        for actor in (ADMIN, AUDITOR):
            told = "".join(audit.as_csv(actor, audit.Filter()))
            assert (card in told) == bool(audit.page(actor, audit.Filter(card))) == (actor is ADMIN)

    def mail_odd_things(self):
        self.cut_link()
        guard, name = f"guard-{next(self._numbers)}@a.example", "=?utf-8?q?x=0ABcc:_a@b?="
        with pytest.raises(Invalid):
            alert_routing.subscribe(ADMIN, "guard@[example.org", ["critical"])
        for address in (guard, REFUSED):
            alert_routing.subscribe(ADMIN, address, ["critical"])
        self._sound("duress")
        schedules.add(ADMIN, {"name": name, "report": "access", "every": "day", "to": [guard]})
        ReportSchedule.objects.update(due=timezone.now())
        schedules.send_due()
        eventually(lambda: len([each for each in self.mail if guard in each["To"]]) > 1)
        eventually(lambda: any(REFUSED in each.detail for each in fleet.open_alerts()))
        assert not any(each["Bcc"] for each in self.mail)
        schedules.remove(ADMIN, name)
        for address in (guard, REFUSED):
            alert_routing.subscribe(ADMIN, address, [])
        Delivery.objects.filter(address=REFUSED).delete()

    def cards_at_a_strict_door(self):
        with self._desk('mode = "card-and-face"', "h10301", "h10302") as (desk, hire):
            with self._offline():
                hire("bits", card="h10302 1392146")
                faceless = hire("faceless", face=None, card="21:1", card_only=True)
                hire("ended", card="21:2", valid_until=timezone.localdate() - timedelta(1))
            assert desk.card("21:15890").reason.startswith("unknown card")
            assert not (desk.card("21:1").granted or desk.card("21:2").granted)
            report = catalogue.make(ADMIN, "access", catalogue.Filters(door=self.desk))
            told = {row[1]: row[4] for row in report.rows}
            assert told.keys() >= {"bits", "faceless"} and "ended" not in told
            assert "no face" in told["faceless"]
            assert "no face" in permissions.of_person(faceless)[doors.get(self.desk)].refusal
            by_day = groups.add(ADMIN, {"name": "By day", "doors": [self.desk], "hours": [DAY]})
            at_night = groups.change(ADMIN, "Desk", {"hours": [NIGHT]})
            people.change(ADMIN, people.find("bits").id, {"groups": ["Desk", "By day"]})
            lost = [each for each in previews.of_group(at_night, None) if each.endswith("bits.")]
            assert f"loses {self.desk} (Every day 00:00–08:00; Every day 20:00–24:00)" in lost[0]
            groups.remove(ADMIN, by_day.name)

    def pins_and_a_scan(self):
        with self._desk('mode = "face-or-card"\nrequire_pin = true', "h10301") as (desk, hire):
            typist, other = hire("typist", card="21:3"), hire("other")
            credentials.set_pin(ADMIN, typist.id, PinHash.of("1111", DURESS))
            credentials.set_pin(ADMIN, other.id, PinHash.of("2222"))
            self.rig.in_step(self.desk)
            [lost] = previews.of_settings([self.desk], {"mode": "card-and-face"})
            assert lost == f"1 person loses {self.desk}, since they have no card that works: other."
            clerk = accounts.add(ADMIN, f"clerk-{next(self._numbers)}", "operator", None)
            with self._offline():
                client, page = logged_in(clerk), f"/people/{typist.id}"
                client.post(f"{page}/pin", {"pin": PIN, "pin_again": PIN})
                [seen] = re.findall('name="seen" value="(.*?)"', client.get(f"{page}/edit").text)
                client.post(f"{page}/edit", {"seen": seen, "name": "typist", "enabled": "on"})
            raised = Alert.objects.filter(kind="duress", door__name=self.desk)
            before = raised.count()
            with self._offline(changes=False):
                for typed in (PIN, DURESS, DURESS):
                    assert desk.card("21:3") is None and not desk.face("other").granted
                    assert desk.pin(typed).granted
            eventually(lambda: raised.count() == before + 2)
            eventually(lambda: Event.objects.filter(person=other, what="match").count() == 3)
            desk.camera.run_task = _scan_until_stopped
            scan = enrolment.start(ADMIN, other.id, self.desk)
            eventually(lambda: enrolment.get(scan.pk).fraction)
            self.chance.choice([people.erase_face, people.erase])(ADMIN, other.id)
            eventually(lambda: "cancelled" in commands.get(scan.command_id).detail)

    @contextmanager
    def _desk(self, rules, *formats):
        """A door with a reader and a keypad, and people of its own. They last for one step."""
        self.review()
        self.desk = f"desk-{next(self._numbers)}"
        home = self.rig.joined_home(self.desk)
        more = f"\n[bench]\n[rules]\n{rules}\n[cards]\nformats = {list(formats)}"
        home.config.write_text(home.config.read_text() + more)
        self._lock_down([self.desk], False)
        group = groups.add(ADMIN, {"name": "Desk", "doors": [self.desk]})

        def hire(name, face="member-1", **details):
            return add_person(name, face, ["Desk"], **details)

        with closing(BenchDoor(home, running=True)) as desk:
            eventually(lambda: self.rig.view(self.desk).report)
            self.review()
            self.rig.in_step(self.desk)
            self.cut_link()
            yield desk, hire
            for person in group.people.all():
                people.erase(ADMIN, person.id)
            groups.remove(ADMIN, "Desk")
            doors.revoke(ADMIN, self.desk)
        self._end_site_lockdown()

    @contextmanager
    def _offline(self, changes=True):
        self.rig.in_step(self.desk)
        self.link.cut.add(self.desk)
        yield
        assert not changes or self.rig.view(self.desk).sync != "in step"
        self.link.cut.remove(self.desk)
        self.rig.in_step(self.desk)

    def _sound(self, kind):
        with changing(ADMIN, Role.ADMINISTRATOR):
            alerts.raise_once(doors.get(self._a_door()).pk, kind, "")
            return Alert.objects.latest("pk").pk


def _scan_until_stopped(_, coach):
    while True:
        coach(Progress(hint="hold still", fraction=0.5))
        time.sleep(0.05)
