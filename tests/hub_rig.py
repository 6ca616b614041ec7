"""A hub in this process, on SQLite or PostgreSQL, and doors to go with it."""

import multiprocessing
import os
import sqlite3
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timezone
from functools import cache, partial
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import tomlkit
from django.conf import settings
from django.db import connection, connections
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from django.utils.timezone import get_default_timezone

from bare_door import BareDoor
from broker import HOST, free_port
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.fleet.joining import join
from facelatch.fleet.packing import pack
from facelatch.home import Home
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_hub import boot, creation
from facelatch_hub.config import HubConfig
from facelatch_hub.home import HubHome
from facelatch_hub.keys import HubKeys
from waiting import eventually

_boot_once = boot.boot


def boot_again(hub):
    """The product opens one hub in a process. Tests open many, one after another."""
    if not settings.configured:
        return _boot_once(hub)
    connections.close_all()
    for name, value in boot.settings_of(hub).items():
        setattr(settings, name, value)
    get_default_timezone.cache_clear()
    connections.settings = connections.configure_settings(settings.DATABASES)
    with suppress(AttributeError):
        del connections["default"]
    return None


# So that test modules can import models as they are collected.
boot.boot = boot_again
boot_again(boot.Hub(HubHome(Path("none")), HubConfig(broker={"url": "mqtts://-"}), HubKeys.new()))

from facelatch_hub.access import policy  # noqa: E402
from facelatch_hub.accounts import accounts  # noqa: E402
from facelatch_hub.assignments import assignments  # noqa: E402
from facelatch_hub.backups import database  # noqa: E402
from facelatch_hub.common.authorisation import Actor, changing  # noqa: E402
from facelatch_hub.credentials import faces  # noqa: E402
from facelatch_hub.doors import doors, fleet  # noqa: E402
from facelatch_hub.models import Role, Site  # noqa: E402
from facelatch_hub.people import people  # noqa: E402
from facelatch_hub.server import serving, web_process  # noqa: E402

VIEWER, OPERATOR, ADMIN, AUDITOR = (Actor(role.value, role) for role in Role)


_migrate, _empty_hub = database.migrate, sqlite3.connect(":memory:", check_same_thread=False)


def _migrate_once(targets=None):
    """Making the tables takes seconds, so each new SQLite hub after the first gets a copy."""
    new = connection.vendor == "sqlite" and not connection.introspection.table_names()
    if not new or (targets and targets != MigrationLoader(None).graph.leaf_nodes()):
        _migrate(targets)
    elif _empty_hub.execute("SELECT 1 FROM sqlite_master").fetchone():
        _empty_hub.backup(connection.connection)
    else:
        _migrate()
        connection.connection.backup(_empty_hub)


database.migrate = _migrate_once


_run = web_process._run


@cache
def _fork_server():
    """Web processes start from one that has imported everything, which saves seconds a test."""
    server = "facelatch_hub.server"
    forkserver.set_forkserver_preload(
        ["hub_rig", f"{server}.urls", f"{server}.web", "facelatch_hub.worker.chores"]
    )
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def _run_web_process(patches, environment, *arguments):
    os.environ.clear()
    os.environ.update(environment)
    for name, value in patches.items():
        patch(name, value).start()
    _run(*arguments)


def nothing(*_):
    """For `Rig.web_patches`."""


@cache
def sample_face(name="member-1"):
    recognizer = Recognizer(Model.load())
    enrolment = recognizer.enrol(read_capture(SAMPLES / "enroll" / name))
    return faces.with_template(pack(enrolment.to_bytes(), datetime.now(timezone.utc)), recognizer)


class Rig:
    """Runs the hub that is open in this process. Its doors' homes go in `folder`."""

    def __init__(self, folder):
        self.folder, self._later, self._serving = folder, ExitStack(), None
        self.web_patches = {}  # for the web process: dotted names, and values that pickle

    @classmethod
    def new(cls, folder, **config):
        """`config` is laid over a hub.toml with the hub's own Mosquitto, on free loopback ports."""
        own = {"url": f"mqtts://{HOST}:{free_port()}", "listen": HOST}
        creation.found(
            HubHome(folder / "hub"), {"broker": own, "web": {"port": free_port()}} | config
        )
        return cls(folder)

    @property
    def hub(self):
        return boot.current()

    def serve(self, web=False):
        """The worker is on threads here. The web server and the chores have their own process."""
        web_process.PROCESSES = _fork_server()
        web_process._run = partial(_run_web_process, self.web_patches, dict(os.environ))
        Site.objects.update(worker_seen=None)
        stopping, thread = threading.Event(), ThreadPoolExecutor(1)
        self._serving = stopping, thread.submit(serving.serve, stopping, web=web)
        thread.shutdown(wait=False)
        eventually(lambda: self._serving[1].done() or fleet.worker_is_up())
        assert not self._serving[1].done(), self._serving[1].exception()
        return self

    def stop(self):
        if self._serving:
            (stopping, serving_now), self._serving = self._serving, None
            stopping.set()
            serving_now.result(120)

    def close(self):
        self._later.close()
        self.stop()
        connections.close_all()

    def joined_home(self, name, invitation=None, home=None, **limits):
        home = home or Home(self.folder / f"door-{name}-{uuid.uuid4().hex[:4]}")
        join(home, invitation or doors.add(ADMIN, name))
        config = tomlkit.parse(home.config.read_text())
        config["hub"].update(limits)
        home.config.write_text(config.as_string())
        return home

    def start(self, home):
        return self._later.enter_context(closing(BareDoor(home.folder)))

    def door(self, name="front", **limits):
        """Joined, running and in step."""
        door = self.start(self.joined_home(name, **limits))
        self.in_step(name)
        return door

    def view(self, name="front"):
        return fleet.overview(name)[0]

    def heard(self, name):
        """It has stored the hub's policy, though its limits may keep it from meeting it."""

        def has_it():
            view = self.view(name)
            wanted = policy.policy_of(view.door, Site.objects.get(), {})
            return view.report.policy == wanted

        eventually(has_it)

    def in_step(self, *names):
        eventually(lambda: all(self.view(name).sync == "in step" for name in names or ["front"]))


def add_person(name="member-1", face=None, groups=("All doors",), **details):
    """`face` names a sample. It is stored unchecked, so many people may share one."""
    person = people.add(ADMIN, {"name": name, "groups": groups, **details})
    if face:
        person, packed = people.record_consent(ADMIN, person.id), sample_face(face)
        with changing(ADMIN, Role.ADMINISTRATOR) as site:
            faces.store(person, packed)
            assignments.assign(site, [person.id])
    return person


def names_at(door):
    """Without those whom it holds only to refuse them."""
    return [person.name for person in door.gallery.people() if person.access.enabled]


def logged_in(who):
    """Django's own client, logged in to an account, or to a new one that is named after a role."""
    account = accounts.add(ADMIN, who, who, None) if isinstance(who, str) else who
    client = Client(SERVER_NAME="localhost")
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    return client
