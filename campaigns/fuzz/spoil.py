"""Ways to spoil a sound sample a little, so that it gets past a reader's first check."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

Spoil = Callable[[bytes, Random], bytes]

NUMBERS = (0, -1, 1, 255, 65_536, 2**31, 2**62 - 1, 2**63, 10**30, 10**400, 0.5, 1e-320, 1e308)
TEXTS = (
    *("", " ", "\0", "a\0b", "\n", "\ud800", "\u202e", "ß" * 200, "x" * 5000, "٣", "²", "%s{0}"),
    *("../..", "~nobody-at-all/x", "a/b", "#", "+", "=1+1", "'", '"', "[", "nan", "1e999"),
    *("0001-01-01", "9999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
    *("A" * 43 + "=", "0" * 32, "f" * 32, "00000000-0000-0000-0000-000000000000", "mon 24:00-0:00"),
)
VALUES: tuple[Any, ...] = (*NUMBERS, *TEXTS, float("nan"), float("inf"), None, True, [], {}, [[]])
_WORD = re.compile(rb'"[^"\n]*"|[\w.:+-]+')


@dataclass(frozen=True)
class Reader:
    name: str
    read: Callable[[bytes], object]
    samples: Sequence[bytes]
    spoil: Spoil
    cost: int = 1  # a slow one gets this many times fewer cases


def as_bytes(sample: bytes, chance: Random) -> bytes:
    data = bytearray(sample)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(min(len(data), chance.choice((64, 512, len(data)))) + 1)
        size = chance.choice((1, 1, 2, 4, 50, 5000))
        match chance.randrange(5):
            case 0:
                del data[at : at + size]
            case 1:
                data[at:at] = data[at : at + size] * chance.choice((1, 30))
            case 2:
                data[at : at + size] = chance.choice((b"\0", b"\xff")) * len(data[at : at + size])
            case _:
                data[at : at + size] = chance.randbytes(len(data[at : at + size]))
    return bytes(data)


def as_text(sample: bytes, chance: Random) -> bytes:
    """Mostly one word or quoted string in place of another."""
    if chance.random() < 0.2:
        return as_bytes(sample, chance)
    words = list(_WORD.finditer(sample[: chance.choice((400, len(sample)))]))
    word, value = chance.choice(words), chance.choice(VALUES)
    new = chance.choice((json.dumps(value), str(value))).encode(errors="surrogatepass")
    new = chance.choice(words)[0] if chance.random() < 0.2 else new
    return sample[: word.start()] + new + sample[word.end() :]


def as_json(sample: bytes, chance: Random) -> bytes:
    """Mostly a value in place of one of its own type."""
    if chance.random() < 0.1:
        return as_bytes(sample, chance)
    document = json.loads(sample)
    for _ in range(chance.choice((1, 1, 2))):
        holder, key = chance.choice(list(_places(document)) or [({"": 0}, "")])
        alike = {str: TEXTS, int: NUMBERS, float: NUMBERS}.get(type(holder[key]), VALUES)
        match chance.randrange(10):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[chance.choice(TEXTS)] = holder[key]
            case 1:
                holder += [holder[key]] * chance.choice((1, 30))
            case kind:
                holder[key] = json.loads(json.dumps(chance.choice(VALUES if kind < 4 else alike)))
    return json.dumps(document).encode()


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
