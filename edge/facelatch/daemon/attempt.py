"""One try at the door, before the rules have spoken."""

from dataclasses import dataclass

from facelatch.door.readers import Direction
from facelatch.door.rules import Ruling
from facelatch.gallery.person import Person
from facelatch.messages.log import DecisionBody, Finding, Method


@dataclass(frozen=True)
class Attempt:
    finding: Finding
    person: Person | None
    method: Method
    since_s: float
    faces: int = 0
    direction: Direction = "in"

    def decided(self, ruling: Ruling) -> DecisionBody:
        keys = self.finding.model_dump() | {"reason": ruling.reason, "granted": ruling.granted}
        return DecisionBody(**keys, method=self.method, faces=self.faces, direction=self.direction)
