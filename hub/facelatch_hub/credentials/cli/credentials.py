"""`facelatch-hub cards` and `facelatch-hub pin`."""

from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.credentials import Duress, Number, ask_pin, listed, say_pin_is_set
from facelatch.cli.options import YesOption, say
from facelatch_hub.cli.options import HomeOption, PersonName, insist, new_group, open_hub
from facelatch_hub.doors.cli.control import await_command
from facelatch_hub.errors import HubError

if TYPE_CHECKING:
    from facelatch_hub.models import Person

cards = new_group("Give people cards, take them back, and report them lost.")
pin = new_group("Set and remove PINs.")


@cards.command()
def add(
    who: PersonName,
    card: Annotated[str | None, typer.Argument(metavar="[CARD]", help="As it is printed.")] = None,
    door: Annotated[str | None, typer.Option(help="Show it to this door's reader instead.")] = None,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Give someone another card."""
    if (card is None) == (door is None):
        raise HubError("give the card's number, or --door to show it to a reader")
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    person = people.find(who)
    if door is not None:
        reading = credentials.read_card(actor, door)
        say(f"Show the card to a reader at {door} within {reading.seconds:g} s.")
        card = credentials.card_read(actor, await_command(reading).pk)
        insist(f"Give card {card} to {person.name}?", yes)  # anyone may have been at the reader
        _show(credentials.give_card_read(actor, person.id, reading.pk))
    elif card is not None:
        _show(credentials.add_card(actor, person.id, card))


@cards.command()
def lost(who: PersonName, card: Number, home: HomeOption = None) -> None:
    """Stop a card at every door. Their other cards, and their face, go on working."""
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    _show(credentials.report_lost(actor, people.find(who).id, card))
    say("A door takes it until it has heard: `people removals` shows any yet to confirm it.")


@cards.command()
def found(who: PersonName, card: Number, home: HomeOption = None) -> None:
    """Let a lost card work again."""
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    _show(credentials.report_found(actor, people.find(who).id, card))


@cards.command()
def remove(who: PersonName, card: Number, home: HomeOption = None) -> None:
    """Take a card back, so that it can be given to someone else."""
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    _show(credentials.remove_card(actor, people.find(who).id, card))


@cards.command()
def formats(home: HomeOption = None) -> None:
    """Show the site's card formats."""
    open_hub(home)
    from facelatch.door.cards import FORMATS
    from facelatch_hub.common.cards import site_formats

    for name in site_formats():
        say(f"{name}: {FORMATS[name].length} bits, up to {FORMATS[name].largest}")


@pin.command("set")
def set_pin(who: PersonName, duress: Duress = None, home: HomeOption = None) -> None:
    """Replace someone's PIN. It is asked for, or read from standard input."""
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    person = people.find(who)
    new = credentials.new_pin(person, *ask_pin(bool(duress)), keep_duress=duress is None)
    say_pin_is_set(credentials.set_pin(actor, person.id, new).name, new, duress)


@pin.command("remove")
def remove_pin(who: PersonName, home: HomeOption = None) -> None:
    """Remove someone's PIN. A door that asks for one then refuses them."""
    actor = open_hub(home)
    from facelatch_hub.credentials import credentials
    from facelatch_hub.people import people

    say(f"{credentials.set_pin(actor, people.find(who).id, None).name} has no PIN.")


def _show(person: "Person") -> None:
    say(f"Cards of {person.name}: {listed(person.cards, person.lost_cards)}.")
