"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    check: str
    state: Literal["ok", "warning", "failed", "skipped"]
    found: str
    fix: str | None = None
