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

    def narrow(self, later, doors_then):
        """After a restore. `later` has the last value of each key that has changed since."""
        for (kind, name, key), value in later.items():
            if kind == "site":
                self.lockdown |= value
            elif each := getattr(self, kind).get(name):
                setattr(each, key, narrower(key, getattr(each, key), value, doors_then))

    def holds_open(self, door):
        return self.doors[door].held_open and not self.doors[door].lockdown


def narrower(key, then, later, doors_then=frozenset()):
    match key:
        case "lockdown":
            return then or later
        case "hours":
            return then if spans(then) <= spans(later) else later
        case "groups":
            return then if then <= later else set(later)
        case "doors":
            return (doors_then if then is None else then) & later
    return then and later


def spans(hours):
    return set(hours or (DAY, NIGHT))


def part_of_day(now):
    return DAY if 8 <= now.astimezone(ZoneInfo(ZONE)).hour < 20 else NIGHT
