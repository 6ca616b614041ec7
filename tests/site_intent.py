"""What a site means to allow, in few words. It shares no code with the product."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

ZONE = "America/Los_Angeles"
DAY, NIGHT = "daily 08:00-20:00", "daily 20:00-08:00"


@dataclass
class Someone:
    groups: set
    enabled: bool = True
    face: bool = True
    hours: list | None = None


@dataclass
class Group:
    doors: set | None  # None is all
    hours: list | None = None


@dataclass
class Place:
    lockdown: bool = False
    held_open: bool = False
    needs_card: bool = False  # and no door here has a reader


@dataclass
class Intent:
    people: dict = field(default_factory=dict)  # by name; the erased are gone
    groups: dict = field(default_factory=dict)
    doors: dict = field(default_factory=dict)  # those in service
    lockdown: bool = False  # for doors that are yet to be added

    def hours(self, name, door):
        """Which of `DAY` and `NIGHT` they may pass in."""
        person = self.people.get(name)
        if not (person and person.enabled and person.face):
            return set()
        groups = [self.groups[each] for each in person.groups]
        opening = [each for each in groups if each.doors is None or door in each.doors]
        return set().union(*(spans(person.hours or each.hours) for each in opening))

    def admits(self, name, door, now):
        place = self.doors[door]
        return part_of_day(now) in self.hours(name, door) and not (
            place.lockdown or place.needs_card
        )

    def holds_open(self, door):
        return self.doors[door].held_open and not self.doors[door].lockdown


def spans(hours):
    return set(hours or (DAY, NIGHT))


def part_of_day(now):
    return DAY if 8 <= now.astimezone(ZoneInfo(ZONE)).hour < 20 else NIGHT
