"""What the routes of several subjects take."""

from typing import Annotated, Any

from ninja import Query
from pydantic import BaseModel, ConfigDict, Field, create_model

Limit = Annotated[int, Query(ge=1, le=1000)]
# An empty one, as from a script's unset variable, must not mean everyone.
Exact = Annotated[str | None, Query(min_length=1)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


def changes_to(model: type[BaseModel]) -> Any:
    """The same keys, none of them required. The service checks the whole."""
    keys: dict[str, Any] = {
        name: (field.annotation, Field(None, description=field.description))
        for name, field in model.model_fields.items()
    }
    return create_model(f"{model.__name__}Changes", __config__=ConfigDict(extra="forbid"), **keys)


def given(body: BaseModel) -> dict[str, Any]:
    return body.model_dump(exclude_unset=True)
