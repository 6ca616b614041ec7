"""One person's cards, and the ways in which they change. Door and hub share these rules."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from facelatch.door.cards import MAX_CARDS, CardError, Formats, parse_card, plain, stored_forms


@dataclass(frozen=True)
class CardSet:
    """Methods take a card as it is printed. One already held need fit none of the `formats`."""

    formats: Formats
    live: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.live) > MAX_CARDS:
            raise CardError(f"a person has at most {MAX_CARDS} cards")

    def stored_as(self, text: str) -> str:
        """As it is held here, or else as it would be."""
        held = (*self.live, *self.lost)
        if text.strip() in held:
            return text.strip()
        try:
            card = parse_card(text, self.formats)
        except CardError:
            if (card := plain(text)) not in held:
                raise
        return next((form for form in stored_forms(card, self.formats) if form in held), card)

    def replaced_by(self, texts: Iterable[str]) -> "CardSet":
        """Lists from elsewhere go on naming a lost card. It then stands for its replacement."""
        named, cards = list(map(self.stored_as, texts)), dict[str, str]()
        for card in named:
            if card not in self.lost:
                cards.setdefault(min(stored_forms(card, self.formats)), card)
        unreplaced = len({*named} & {*self.lost}) - len({*cards.values()} - {*self.live})
        unnamed = [card for card in self.live if card not in cards.values()]
        live = (*cards.values(), *(unnamed[-unreplaced:] if unreplaced > 0 else ()))
        return replace(self, live=live)

    def with_first(self, text: str | None) -> "CardSet":
        """For callers that know of one card: a new one replaces the first, and None all."""
        if text is None:
            return replace(self, live=())
        if self.stored_as(text) in (*self.live, *self.lost):
            return self
        return replace(self, live=(self.stored_as(text), *self.live[1:]))

    def adding(self, text: str) -> "CardSet":
        if (card := self.stored_as(text)) in self.lost:
            raise CardError(f"card {card} was reported lost: report it found instead")
        return self if card in self.live else replace(self, live=(*self.live, card))

    def removing(self, text: str) -> "CardSet":
        card = self._held(text)
        live, lost = (tuple(c for c in cards if c != card) for cards in (self.live, self.lost))
        return replace(self, live=live, lost=lost)

    def losing(self, text: str) -> "CardSet":
        card, others = self._held(text), self.removing(text)
        return self if card in self.lost else replace(others, lost=(*self.lost, card))

    def finding(self, text: str) -> "CardSet":
        card, others = self._held(text), self.removing(text)
        return self if card in self.live else replace(others, live=(*self.live, card))

    def _held(self, text: str) -> str:
        if (card := self.stored_as(text)) not in (*self.live, *self.lost):
            theirs = ", ".join((*self.live, *self.lost)) or "none"
            raise CardError(f"card {card} is not theirs: they have {theirs}")
        return card
