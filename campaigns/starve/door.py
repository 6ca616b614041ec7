"""The door's disk, files and clock."""

from datetime import date, timedelta
from itertools import dropwhile

from campaigns.starve.disk import damage, damaged, refusing_writes
from campaigns.starve.stage import Stage
from facelatch.door.clock import DOUBT_S
from facelatch_hub.assignments import removals
from facelatch_hub.people import people
from hub_rig import ADMIN, add_person
from waiting import eventually

PAGE = 4096
YEARS_S = 4 * 365 * 86_400


def door_disk_full(stage: Stage) -> None:
    door = stage.door
    if stage.door_disk.mounted:
        with stage.door_disk.full(door, spare_bytes=2_000_000):
            stage.await_alarm("disk", "free")
            assert door.admits(stage.member)
    with stage.door_disk.full(door):
        _journal_fails(stage)
    _what_waited_is_journalled(stage)


def door_disk_turns_read_only(stage: Stage) -> None:
    with refusing_writes(stage.door):
        _journal_fails(stage)
    _what_waited_is_journalled(stage)


def door_disk_full_as_a_removal_arrives(stage: Stage) -> None:
    """The journal goes on for a while in its write-ahead log, which the gallery has emptied."""
    door, leaver = stage.door, add_person("member-2", face="member-1").pk
    stage.site.await_in_step(door)
    wal = door.home.folder / "journal.db-wal"
    while wal.stat().st_size < 1000 * PAGE:
        assert door.admits(leaver)
    with stage.door_disk.full(door):
        people.erase(ADMIN, leaver)
        stage.await_alarm("sync", "gallery.db")
        assert not door.admits(leaver), "someone whose removal could not be stored was let in"
        assert removals.listed(), "the hub takes the removal for done"
    eventually(lambda: not removals.listed())


def door_starts_on_a_full_disk(stage: Stage) -> None:
    stage.door.stop()
    with stage.door_disk.full(stage.door):
        _stands_by(stage, ".db")


def door_starts_on_a_read_only_disk(stage: Stage) -> None:
    stage.door.stop()
    with stage.door_disk.read_only(stage.door):
        _stands_by(stage, str(stage.door.home.folder))


def door_gallery_damaged(stage: Stage) -> None:
    gallery = stage.door.home.gallery
    stage.door.stop()
    damage(gallery, start=2 * PAGE)
    _stands_by(stage, "gallery.db")
    gallery.rename(f"{gallery}.damaged")  # the hub then sends everyone again


def door_journal_damaged(stage: Stage) -> None:
    journal = stage.door.home.journal
    stage.await_whole_log()
    stage.door.stop()
    damage(journal, start=2 * PAGE)
    _stands_by(stage, "journal.db")
    journal.rename(f"{journal}.damaged")


def door_key_damaged(stage: Stage) -> None:
    stage.door.stop()
    with damaged(stage.door.home.key_file):
        _stands_by(stage, "storage.key is damaged")
        stage.await_alarm("standby", "put it back")
        stage.await_alert("silent")
    stage.door.await_service()
    eventually(lambda: "started" in _since("standby", stage))
    assert {"exit", "fire"} <= set(_since("standby", stage))


def door_model_damaged(stage: Stage) -> None:
    stage.door.stop()
    with damaged(stage.model / "arrays.npz", start=100_000):
        _stands_by(stage, "checksum")


def door_clock_jumps_ahead(stage: Stage) -> None:
    _clock_jumps(stage, YEARS_S)


def door_clock_jumps_back(stage: Stage) -> None:
    _clock_jumps(stage, -YEARS_S)


def _journal_fails(stage: Stage) -> None:
    eventually(lambda: not stage.door.admits(stage.member))
    stage.await_published_alarm("journal", "cannot be written")
    stage.await_alert("journal")
    assert not stage.door.admits(stage.member)


def _what_waited_is_journalled(stage: Stage) -> None:
    def since_the_refusal() -> list[str]:
        told = [entry.summary for entry in stage.door.entries()[-30:]]
        return list(dropwhile(lambda line: "cannot be written" not in line, told))

    eventually(lambda: {"exit", "fire"} <= set(since_the_refusal()))


def _stands_by(stage: Stage, words: str) -> None:
    stage.door.start()
    stage.await_published_alarm("standby", words)
    assert not stage.door.admits(stage.member)


def _since(event: str, stage: Stage) -> list[str]:
    events = [entry.event for entry in stage.door.entries() if entry.kind == "event"]
    return events[len(events) - events[::-1].index(event) :] if event in events else []


def _clock_jumps(stage: Stage, error_s: float) -> None:
    door, until = stage.door, date.today() + timedelta(3650)
    guest = add_person(f"guest {error_s}", face="member-1", valid_until=until).pk
    stage.site.await_in_step(door)
    assert door.admits(guest)
    door.ask(door.move_clock, 0, error_s)
    stage.await_alarm("clock", "jumped")
    stage.await_alert("clock")
    assert door.admits(stage.member) and not door.admits(guest)
    door.ask(door.move_clock, DOUBT_S, 0)
    eventually(lambda: door.admits(guest))
    door.stop()  # which forgets the minute that was skipped
    door.start()


FAULTS = (
    door_disk_full,
    door_disk_turns_read_only,
    door_disk_full_as_a_removal_arrives,
    door_starts_on_a_full_disk,
    door_starts_on_a_read_only_disk,
    door_gallery_damaged,
    door_journal_damaged,
    door_key_damaged,
    door_model_damaged,
    door_clock_jumps_ahead,
    door_clock_jumps_back,
)
