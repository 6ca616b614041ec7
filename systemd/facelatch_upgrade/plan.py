"""What an upgrade is to do, and how far it has come."""

from dataclasses import dataclass, field
from typing import Any, Literal

Phase = Literal["saving", "saved", "trying", "going back", "gone back", "kept"]


@dataclass
class Plan:
    unit: str
    old: str
    new: str
    current: str  # the link that says which of the two runs
    files: list[str]  # outside the home, to be put back
    lock: str  # which the installer holds
    units: str  # systemd's folder
    patience_s: int
    before: dict[str, Any] = field(default_factory=dict)  # how the old release was
    phase: Phase = "saving"
    fault: str = ""
    v: int = 1
