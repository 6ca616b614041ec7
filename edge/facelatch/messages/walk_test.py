"""What a door's camera sees during a walk test. None of it says who stands there."""

from typing import Annotated

from pydantic import Field

from facelatch.messages.log import Finding
from facelatch.messages.sealed import Line, Part

CELLS, BAND_MM, MAX_TRIES = 40, 200, 20

_Share = Annotated[float, Field(ge=0, le=1)]
_Row = Annotated[str, Field(pattern=f"^[0-9]{{1,{CELLS}}}$")]


class Try(Part):
    finding: Finding
    margin: float | None = Field(description="The score less the threshold")


class Sight(Part):
    depth: tuple[_Row, ...] = Field(
        (), max_length=CELLS, description=f"A digit for each {BAND_MM} mm, and 0 for no reading"
    )
    nose: tuple[_Share, _Share] | None = Field(None, description="From the left, and from the top")
    advice: Line = ""
    brightness: _Share | None = None
    noise_mm: float | None = Field(None, description="Of one frame, on the face")
    tries: tuple[Try, ...] = Field((), max_length=MAX_TRIES, description="The latest last")
