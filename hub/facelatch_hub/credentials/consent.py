"""The text that people agree to, in numbered versions."""

from typing import Annotated

from pydantic import AfterValidator, Field

from facelatch.door.settings import Settings
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.common.validation import checked, one_line
from facelatch_hub.errors import NotFound
from facelatch_hub.models import ConsentText, Person, Role


def _paragraphs(text: str) -> str:
    if not (whole := "\n".join(map(one_line, text.strip().splitlines()))):
        raise ValueError("it is empty")
    return whole


class NewText(Settings):
    text: Annotated[str, Field(max_length=20_000), AfterValidator(_paragraphs)]
    covers_learning: bool = Field(False, description="Whether it allows looks from later visits")


def latest() -> ConsentText:
    """A migration writes the first."""
    return ConsentText.objects.latest("version")


def versions() -> list[ConsentText]:
    """Newest first."""
    return list(ConsentText.objects.order_by("-version"))


def get(version: int) -> ConsentText:
    if not 1 <= version <= latest().version:
        raise NotFound(f"the consent's text has no version {version}")
    return ConsentText.objects.get(pk=version)


def publish(actor: Actor, text: str, *, covers_learning: bool) -> ConsentText:
    """Those who agreed to an earlier version stay bound by that one alone."""
    new = checked(NewText, {"text": text, "covers_learning": covers_learning})
    with changing(actor, Role.ADMINISTRATOR):
        last = latest()
        if (last.text, last.covers_learning) == (new.text, new.covers_learning):
            return last
        actor.record("consent_text_published", f"version {last.version + 1}")
        return ConsentText.objects.create(version=last.version + 1, **new.model_dump())


def covers_learning(person: Person) -> bool:
    return ConsentText.objects.filter(pk=person.consent_version or 0, covers_learning=True).exists()
