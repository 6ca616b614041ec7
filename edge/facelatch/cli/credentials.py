"""`facelatch cards` and `facelatch pin`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import HomeOption, Name, YesOption, agreed, open_gallery, say
from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.config import Config
    from facelatch.control.gallery_client import Change
    from facelatch.door.access import Access
    from facelatch.door.cardset import CardSet
    from facelatch.door.keypad import PinHash

READ_WAIT_S = 30

cards = typer.Typer(no_args_is_help=True)
pin = typer.Typer(no_args_is_help=True)

Number = Annotated[str, typer.Argument(metavar="CARD", help="As it is printed.")]
Duress = Annotated[
    bool | None,
    typer.Option("--duress/--no-duress", help="Ask for a duress PIN too, or remove theirs."),
]


@cards.callback()
def cards_(home: HomeOption = None) -> None:
    """Give people cards, take them back, and report them lost."""


@cards.command()
def add(
    name: Name,
    card: Annotated[
        str | None, typer.Argument(metavar="[CARD]", help="Leave it out to show it to the reader.")
    ] = None,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Give someone another card."""
    number = _shown_card(name, yes, home) if card is None else card
    _change_cards(home, name, lambda held: held.adding(number))


@cards.command()
def lost(name: Name, card: Number, home: HomeOption = None) -> None:
    """Stop a card at once. Their other cards, and their face, go on working."""
    _change_cards(home, name, lambda held: held.losing(card))


@cards.command()
def found(name: Name, card: Number, home: HomeOption = None) -> None:
    """Let a lost card work again."""
    _change_cards(home, name, lambda held: held.finding(card))


@cards.command()
def remove(name: Name, card: Number, home: HomeOption = None) -> None:
    """Take a card back, so that it can be given to someone else."""
    _change_cards(home, name, lambda held: held.removing(card))


@pin.callback()
def pin_(home: HomeOption = None) -> None:
    """Set and remove PINs."""


@pin.command("set")
def set_pin(name: Name, duress: Duress = None, home: HomeOption = None) -> None:
    """Replace someone's PIN. It is asked for, or read from standard input."""
    from facelatch.door.keypad import PinHash

    with open_gallery(home) as client:
        old = client.gallery.require(name).access.pin
    typed, second = ask_pin(bool(duress))
    hashed = old.changed_to(typed) if old and duress is None else PinHash.of(typed, second)
    _change(home, name, lambda access, _: access.model_copy(update={"pin": hashed}))
    say_pin_is_set(name, hashed, duress)


@pin.command("remove")
def remove_pin(name: Name, home: HomeOption = None) -> None:
    """Remove someone's PIN. A door that asks for one then refuses them."""
    _change(home, name, lambda access, _: access.model_copy(update={"pin": None}))
    say(f"{name} has no PIN.")


def ask_pin(duress: bool) -> tuple[str, str | None]:
    """Never from an argument, which the shell's history and the process list would show."""

    def ask(what: str) -> str:
        if sys.stdin.isatty():
            return str(typer.prompt(what, hide_input=True, confirmation_prompt=True))
        return sys.stdin.readline(100).strip()

    return ask("PIN"), ask("Duress PIN") if duress else None


def say_pin_is_set(name: str, pin: "PinHash", duress: bool | None) -> None:
    which = "a new" if duress else "the same" if pin.duress else "no"
    say(f"{name} has a new PIN, and {which} duress PIN.")


def listed(live: tuple[str, ...] | list[str], lost: tuple[str, ...] | list[str]) -> str:
    return ", ".join([*live, *(f"{card} (lost)" for card in lost)]) or "none"


def _shown_card(name: str, yes: bool, home: Path | None) -> str:
    from facelatch.control.local_socket import call
    from facelatch.control.requests import ReadCard

    with open_gallery(home) as client:
        person = client.gallery.require(name)
    say(f"Show the card to the door's reader within {READ_WAIT_S} s.")
    card = call(client.home, ReadCard(limit_s=READ_WAIT_S)).card
    assert card
    # Anyone may have been at the reader.
    if not yes and not agreed(f"Give card {card} to {person.name}?"):
        raise FacelatchError("the card was not given: answer yes, or give --yes")
    return card


def _change_cards(home: Path | None, name: str, how: Callable[["CardSet"], "CardSet"]) -> None:
    access = _change(
        home, name, lambda access, config: access.holding(how(access.card_set(config.card_formats)))
    )
    say(f"Cards of {name}: {listed(access.cards, access.lost_cards)}.")


def _change(
    home: Path | None, name: str, how: Callable[["Access", "Config"], "Access"]
) -> "Access":
    with open_gallery(home) as client:

        def decide() -> "Change":
            person = client.gallery.require(name)
            changed = person.model_copy(update={"access": how(person.access, client.config)})
            client.gallery.refuse_taken_cards(changed, client.config.card_formats)
            return changed, None

        return client.save(decide).access
