"""The rules by which a command tells the time, so that it agrees with the running door."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facelatch.config import Config
    from facelatch.door.rules import Rules
    from facelatch.gallery.store import Gallery


def rules_in_force(config: "Config", gallery: "Gallery") -> "Rules":
    """The door's own, with whatever a hub has set: its time zone above all."""
    from facelatch.fleet.limits import in_force
    from facelatch.gallery.replica import Replica

    return in_force(config, Replica(gallery).state.policy).config.rules
