"""What a door needs from its disk, tried before it starts to decide."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from facelatch.capture.reader import read_capture
from facelatch.config import Config, ConfigError
from facelatch.door.osdp.key import KeyKeeper
from facelatch.fleet.membership import Membership
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink


def check(home: Home, config: Config) -> str:
    """Bad input is refused before anything is written. Returns the model's id."""
    joined = Membership.read(home)
    if joined and not (config.mqtt and config.door.id == joined.door):
        raise ConfigError(
            f'this door has joined a hub: keep [mqtt] and door.id = "{joined.door}", '
            "or run `facelatch leave`"
        )
    if config.mqtt and not config.guards_a_door:  # which decides without its broker
        Uplink.check(config.mqtt)
    if config.lock and config.osdp:
        KeyKeeper(home).load(pairing=config.osdp.pairing)
    for capture in config.camera.source or ():
        for _ in read_capture(capture):
            pass
    return config.recognition.load_model().id


@contextmanager
def databases(home: Home, config: Config) -> Iterator[tuple[Gallery, Journal]]:
    """For the holder of the home's lock. The pages that every decision needs are read once."""
    with (
        closing(Gallery.open(home)) as gallery,
        closing(Journal.open(home, config.door.id)) as journal,
    ):
        gallery.scrub()
        gallery.check()
        journal.after(journal.last_seq - 1, 1)
        yield gallery, journal


def try_all(home: Home, config: Config) -> None:
    check(home, config)
    with databases(home, config):
        pass
