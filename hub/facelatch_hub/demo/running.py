"""The demo, from an empty folder to Ctrl-C."""

import logging
import re
import secrets
import socket
import tempfile
import threading
from base64 import b32decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.message import EmailMessage
from pathlib import Path

import tzlocal
from django_otp.oath import totp

from facelatch.demo.broker import HOST, embedded_broker
from facelatch_hub import creation
from facelatch_hub.demo.mail import mail_sink
from facelatch_hub.errors import HubError
from facelatch_hub.home import HubHome

ACCOUNT, GUARD = "demo", "guard"
TURN_S = 0.25


def run(port: int | None, stopping: threading.Event) -> None:
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    web = {"port": _free(port)}
    with (
        tempfile.TemporaryDirectory(prefix="facelatch-") as folder,
        embedded_broker() as mqtt,
        mail_sink(_print_mail) as email,
    ):
        print("Setting up a simulated building (a first run also compiles) ...", flush=True)
        broker = {"url": f"mqtt://{HOST}:{mqtt}", "managed": False, "version": "3.1.1"}
        config = {"timezone": tzlocal.get_localzone_name() or "UTC", "broker": broker, "web": web}
        enrolment = {"site_name": "the demo building", "apart_hours": 0.001, "spread_days": 1}
        config |= {"alerts": {"email": email}, "enrolment": enrolment}
        hub = creation.found(HubHome(Path(folder) / "hub"), config)
        _play(Path(folder), hub.config.web.url, stopping)


def _print_mail(mail: EmailMessage) -> None:
    print(f"Mail to {mail['To']}, which goes no further: {mail['Subject']}", flush=True)
    if not mail.is_multipart() and (link := re.search(r"\S+/member/\S+", mail.get_content())):
        print(f"  Its link is {link[0]}", flush=True)


def _play(folder: Path, url: str, stopping: threading.Event) -> None:
    from facelatch_hub.accounts import accounts, second_factor
    from facelatch_hub.common.authorisation import Actor
    from facelatch_hub.console import one_time
    from facelatch_hub.demo import site
    from facelatch_hub.demo.crowd import Crowd
    from facelatch_hub.demo.door import simulated_door
    from facelatch_hub.doors import fleet
    from facelatch_hub.members import invitations
    from facelatch_hub.models import Role
    from facelatch_hub.people import people
    from facelatch_hub.server.serving import serve

    homes = site.furnish(folder)
    password = secrets.token_urlsafe(12)
    account = accounts.add(site.DEMO, ACCOUNT, Role.ADMINISTRATOR, password)
    guard, key = accounts.add(site.DEMO, GUARD, Role.OPERATOR, password), second_factor.new_secret()
    recovery_codes = second_factor.turn_on(Actor.of(guard), key, str(totp(b32decode(key))))
    with ExitStack() as later:
        hub_stopping = threading.Event()
        thread = later.enter_context(ThreadPoolExecutor(1, "hub"))
        serving = thread.submit(serve, hub_stopping, one_process=True)
        later.callback(hub_stopping.set)
        parts, doors = [serving], {}

        def going_on() -> bool:
            return not (stopping.wait(TURN_S) or any(part.done() for part in parts))

        # One at a time: amqtt drops a client that connects while another is subscribing.
        while going_on() and not fleet.worker_is_up():
            pass
        for name, home in homes.items():
            door = later.enter_context(simulated_door(home))
            parts.append(door.serving)
            doors[name] = door
            while going_on() and fleet.overview(name)[0].sync != "in step":
                pass
        if going_on():
            print(f"\nThe console is at {url}")
            print(f"Log in once with {url}{one_time.path_for(account)}")
            print(f"After that, the account is {ACCOUNT} and its password {password}")
            print(f"The account {GUARD} has that password too, and a second factor: give an app")
            print(f"the key {key}, or use the recovery code {recovery_codes[0]}\n")
            print("The doors and people are simulated, and the past week's visits are made up.")
            newcomer = people.find(site.FACES[-1])
            link = invitations.invite(site.DEMO, newcomer.pk, mail=False).link
            print(f"{newcomer.name} has a card and no face. Enrol them in the console, or agree")
            print(f"to their invitation, and watch the doors enrol them: {link}")
            print("Ctrl-C ends the demo and erases it.", flush=True)
        crowd = Crowd(doors)
        while going_on():
            crowd.turn()
    serving.result()


def _free(port: int | None) -> int:
    try:
        with socket.create_server((HOST, port or 0)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise HubError(f"nothing can listen on port {port}: choose another, or none") from None
