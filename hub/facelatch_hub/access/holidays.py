"""The site's holidays, which are one of its doors' settings."""

from collections.abc import Iterable
from datetime import date

from facelatch_hub.access import policy
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.models import Role, Site


def of_site() -> list[date]:
    return sorted(map(date.fromisoformat, Site.objects.get().settings.get("holidays", ())))


def doors_with_their_own() -> list[str]:
    """Those given a list at the hub; until the site has one, those with one in their config."""
    site_has_none = "holidays" not in Site.objects.get().settings
    return [
        door.name
        for door, entrance in policy.entrances().items()
        if "holidays" in door.settings or (site_has_none and entrance.rules.holidays)
    ]


def change(actor: Actor, add: Iterable[date] = (), remove: Iterable[date] = ()) -> None:
    """The site's first list takes in those of the doors, which it replaces."""
    with changing(actor, Role.ADMINISTRATOR) as site:
        days = set(of_site())
        if "holidays" not in site.settings:
            for door, entrance in policy.entrances().items():
                days |= set() if "holidays" in door.settings else entrance.rules.holidays
        policy.change_settings(
            actor, None, {"holidays": sorted(days.union(add).difference(remove))}
        )
