"""A JSON Schema for every message, generated from the models that read and write them."""

import json
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from facelatch.messages.alert import AlertChange
from facelatch.messages.directions import ToDoor, ToHub
from facelatch.messages.log import ENTRY, Decision
from facelatch.messages.sealed import Envelope
from facelatch.messages.status import Availability, Status
from facelatch.messages.upkeep import Invitation

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[str, str]:
    """By file name."""
    sealed: list[type[BaseModel]] = [*get_args(ToHub), *get_args(ToDoor), Invitation]
    messages: dict[str, TypeAdapter[Any]] = {
        "decision": TypeAdapter(Decision),
        "log": ENTRY,
        "availability": TypeAdapter(Availability),
        "status": TypeAdapter(Status),
        "alert": TypeAdapter(AlertChange),
        "envelope": TypeAdapter(Envelope),
        **{each.model_fields["kind"].default: TypeAdapter(each) for each in sealed},
    }
    return {
        f"{name}.json": json.dumps(_DIALECT | message.json_schema(), indent=1) + "\n"
        for name, message in messages.items()
    }
