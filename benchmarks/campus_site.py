"""The campus of `campus.py`: its doors, groups and people."""

from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from campus_doors import STARTS, Start

from facelatch.config import MqttSettings
from facelatch.fleet.seal import SecretKeys
from facelatch.messages.sync import BUCKETS, DIGEST_PRIME, bucket_of, hours_factor

GROUPS = 50
LARGEST, GUARDS = "Everyone", "Guards"
DEPARTMENTS = [f"Department {number}" for number in range(GROUPS - 2)]
GUARD_EVERY, SECOND_DEPARTMENT_EVERY = 250, 10


def staff_list(count: int, cards: Callable[[int], str]) -> bytes:
    rows = ["Employee number,Name,Card,Groups"]
    for number in range(count):
        theirs = {LARGEST, DEPARTMENTS[number % len(DEPARTMENTS)]}
        if number % SECOND_DEPARTMENT_EVERY == 1:
            theirs.add(DEPARTMENTS[number // len(DEPARTMENTS) % len(DEPARTMENTS)])
        if number % GUARD_EVERY == 0:
            theirs.add(GUARDS)
        rows.append(f"{number + 1},member-{number},{cards(number)},{';'.join(sorted(theirs))}")
    return "\n".join(rows).encode()


def found(doors: int, people: int) -> dict[str, SecretKeys]:
    """The largest group has everyone and a tenth of the doors. Returns each door's keys."""
    from django.db import transaction
    from django.utils import timezone

    from facelatch_hub.access import groups
    from facelatch_hub.assignments import assignments
    from facelatch_hub.backups import database
    from facelatch_hub.common.authorisation import SYSTEM
    from facelatch_hub.doors import broker_files
    from facelatch_hub.imports import importing
    from facelatch_hub.models import Board, Door

    keys = {f"door-{number}": SecretKeys.new() for number in range(doors)}
    with transaction.atomic():
        for name, secret in keys.items():
            door, public = Door.objects.create(name=name), secret.public
            door.board = Board.objects.create(
                door=door,
                invitation_key=public.signing,
                invited_until=timezone.now(),
                signing_key=public.signing,
                sealing_key=public.sealing,
                joined=timezone.now(),
            )
            door.save()
        assignments.wake(Door.objects.all())
    broker_files.refresh()
    gates, inner = list(keys)[: doors // 10], list(keys)[doors // 10 :]
    groups.change(SYSTEM, database.FIRST_GROUP, {"name": GUARDS})
    groups.add(SYSTEM, {"name": LARGEST, "doors": gates, "hours": ["daily 06:00-22:00"]})
    for number, name in enumerate(DEPARTMENTS):
        its_doors, hours = inner[number :: len(DEPARTMENTS)], [f"mon-fri 0{number % 10}:00-20:00"]
        groups.add(SYSTEM, {"name": name, "doors": its_doors, "hours": hours})
    importing.apply(SYSTEM, staff_list(people, lambda number: f"1:{number + 1}"))
    return keys


def write_starts(folder: Path, keys: dict[str, SecretKeys], watched: list[UUID]) -> Path:
    """Every door begins with the people that it should hold."""
    from facelatch_hub.assignments import door_sets
    from facelatch_hub.assignments.entitlements import Rights
    from facelatch_hub.boot import current
    from facelatch_hub.models import Assignment, Door

    hub, rights, starts = current(), Rights(), {}
    for door in Door.objects.select_related("board"):
        assert door.board
        identity = folder / f"{door.name}.pem"
        identity.write_text(hub.keys.authority.identity(door.board.username))
        starts[door.pk] = Start(
            name=door.name,
            board=door.board.pk,
            keys=keys[door.name],
            hub=hub.keys.letters.public,
            mqtt=MqttSettings(
                url=hub.config.broker.url, ca_file=hub.home.authority, cert_file=identity
            ),
            digests=[0] * BUCKETS,
            watched={},
        )
    sums: dict[int, list[int]] = {}
    for each in Assignment.objects.all():
        for hours, doors in rights.given_by(each.entitlement).items():
            fingerprint = each.fingerprint * hours_factor(hours) % DIGEST_PRIME
            sums.setdefault(doors, [0] * BUCKETS)[bucket_of(each.pk)] += fingerprint
            for door_id in door_sets.ids(doors) if each.pk in watched else ():
                starts[door_id].watched[each.pk] = fingerprint
    for doors, digests in sums.items():
        for start in map(starts.__getitem__, door_sets.ids(doors)):
            start.digests[:] = map(sum, zip(start.digests, digests, strict=True))
    path = folder / "doors.json"
    path.write_bytes(STARTS.dump_json(list(starts.values())))
    return path
