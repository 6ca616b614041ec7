"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal

State = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Result:
    check: str
    state: State
    found: str
    fix: str | None = None
