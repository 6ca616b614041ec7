"""Values from users are checked here, once."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ValidationError

from facelatch.config import explain
from facelatch.door.hours import refuse_ambiguous
from facelatch.gallery.person import GalleryError, clean_name
from facelatch_hub.errors import Invalid

Checked = TypeVar("Checked", bound=BaseModel)


def _name(text: str) -> str:
    try:
        return clean_name(text)
    except GalleryError as error:
        raise ValueError(str(error)) from None


def one_line(text: str) -> str:
    note = " ".join(text.split())
    if not all(sign.isprintable() or sign in "\u200c\u200d" for sign in note):
        raise ValueError("it holds an unprintable character")
    return note


Name = Annotated[str, AfterValidator(_name)]
Note = Annotated[str, AfterValidator(one_line)]


def checked(model: type[Checked], values: Mapping[str, Any]) -> Checked:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        raise Invalid(explain(error, model), str(where[0]) if where else None) from None


def check_hours(
    typed: Collection[str] | None, stored: Collection[str] | None, key: str = "hours"
) -> None:
    try:
        refuse_ambiguous(typed, stored)
    except ValueError as error:
        raise Invalid(f"{key}: {error}", key) from None


def as_uuid(text: str | UUID | None) -> UUID | None:
    try:
        return UUID(str(text))
    except ValueError:
        return None


def storable(text: str, limit: int = 1000) -> str:
    """For text that is looked up or logged as it came. PostgreSQL takes no NUL."""
    return text[:limit].encode(errors="replace").decode().replace("\0", "?")
