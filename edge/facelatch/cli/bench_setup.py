"""Making a home ready for `facelatch bench run`."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import tomlkit

from facelatch.bench.door import refuse_real_door
from facelatch.capture.reader import list_captures, read_capture
from facelatch.cli.door_rules import rules_in_force
from facelatch.cli.options import say
from facelatch.config import Config, open_home, read_text
from facelatch.control.enroller import Applicant, Enroller
from facelatch.control.gallery_client import Change, GalleryClient
from facelatch.demo import SAMPLES
from facelatch.door.cards import FORMATS
from facelatch.door.clock import EARLIEST
from facelatch.door.keypad import PinHash
from facelatch.door.rules import Rules
from facelatch.errors import FacelatchError
from facelatch.gallery.store import Gallery
from facelatch.home import Home

SAMPLE_PIN, SAMPLE_DURESS_PIN = "2468", "1357"
SAMPLE_CARDS_FROM = 21 << 16  # 21:1 and so on, in the usual format


def prepare(given: Path | None, start: str | None) -> tuple[Home, Config, datetime | None]:
    """The config gains `[bench]`, so that the home is never taken for a real door's."""
    home, config = open_home(given)
    refuse_real_door(config)
    began = None
    if start is not None:
        with closing(Gallery.read(home)) as gallery:
            began = local_time(start, rules_in_force(config, gallery))
    if config.bench is None:
        text = read_text(home.config) if home.config.exists() else "v = 1\n"
        document: Any = tomlkit.parse(text)
        document["bench"] = {}
        if "mode" not in document.setdefault("rules", {}):
            document["rules"]["mode"] = "face-or-card"
        home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with home.drafting(home.config) as draft:
            draft.write_text(tomlkit.dumps(document), "utf-8")
    return *open_home(given), began


def local_time(text: str, rules: Rules) -> datetime:
    try:
        time = datetime.fromisoformat(text)
        if time.tzinfo is None and rules.timezone:
            time = time.replace(tzinfo=ZoneInfo(rules.timezone))
        if time.astimezone() >= EARLIEST and time.year < 2200:
            return time.astimezone()
    except (ValueError, OverflowError):
        pass
    raise FacelatchError(
        f"{text} is not a time such as '2027-03-01 08:00', between {EARLIEST.year} and 2199"
    )


def enrol_samples(home: Home, config: Config) -> None:
    with closing(GalleryClient(home, config)) as client:
        enroller = Enroller(client)
        for number, (name, capture) in enumerate(list_captures(SAMPLES / "enroll").items(), 1):
            if client.gallery.find(name):
                continue
            enroller.enrol(Applicant(name), enroller.recognizer.enrol(read_capture(capture)))
            card = FORMATS[config.card_formats[0]].card_of(SAMPLE_CARDS_FROM + number)
            _equip(client, name, card)
            say(f"Enrolled {name}: card {card}, PIN {SAMPLE_PIN}, duress PIN {SAMPLE_DURESS_PIN}.")


def _equip(client: GalleryClient, name: str, card: str) -> None:
    def decide() -> Change:
        person, pin = client.gallery.require(name), PinHash.of(SAMPLE_PIN, SAMPLE_DURESS_PIN)
        access = person.access.model_copy(update={"card": card, "pin": pin})
        return person.model_copy(update={"access": access}), None

    client.save(decide)
