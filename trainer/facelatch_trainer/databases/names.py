"""Who and what each database's file names, and a labels.csv beside them, say is in a scan."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from facelatch.capture.folder import natural_order
from facelatch.errors import FacelatchError
from facelatch_trainer.databases.samples import OnDisk, Sample

LABELS = "labels.csv"

_NEUTRAL = ("neutral", "blankstare", "noexpression")
_BOSPHORUS = {
    "N": "neutral",
    **dict.fromkeys(("E", "LFAU", "UFAU", "CAU"), "non-neutral"),
    **dict.fromkeys(("YR", "PR", "CR"), "pose"),
    "O": "occlusion",
    "IGN": "ignored",
}
_GAVAB = {
    **dict.fromkeys(("frontal1", "frontal2"), ("neutral",)),
    **dict.fromkeys(("sonrisa", "risa", "gesto"), ("non-neutral",)),
    "arriba": ("pose", "up"),
    "abajo": ("pose", "down"),
    "derecha": ("pose", "right"),
    "izquierda": ("pose", "left"),
}


@dataclass(frozen=True)
class Convention:
    """`pattern` matches a scan's file name. Its first group is the person."""

    example: str
    pattern: str
    tags: Callable[[re.Match[str], Path], tuple[str, ...]]


def _semester(name: re.Match[str], path: Path) -> tuple[str, ...]:
    found = re.findall(r"(?:spring|fall)200[34]", str(path.parent).lower())
    return tuple(found[-1:])


_NOTRE_DAME = r"(\d{5})d\d+\.abs(?:\.gz)?"
CONVENTIONS = {
    "frgc": Convention("Fall2003range/02463d548.abs.gz", _NOTRE_DAME, _semester),
    "3dtec": Convention("90003d4.abs.gz", _NOTRE_DAME, lambda name, path: ()),
    "bosphorus": Convention(
        "bs000_E_HAPPY_0.bnt",
        rf"(bs\d{{3}})_({'|'.join(_BOSPHORUS)})_\w+\.bnt",
        lambda name, path: (_BOSPHORUS[name[2].upper()],),
    ),
    "bu3dfe": Convention(
        "F0001_HA03WH_F3D.wrl",
        r"([FM]\d{4})_([A-Z]{2})0\d[A-Z]{2}_F3D\.wrl",
        lambda name, path: ("neutral" if name[2].upper() == "NE" else "non-neutral",),
    ),
    "gavab": Convention(
        "cara1_frontal1.wrl",
        rf"(cara\d+)_({'|'.join(_GAVAB)})\.wrl",
        lambda name, path: _GAVAB[name[2].lower()],
    ),
}


def find_scans(database: str, folder: Path) -> list[Sample]:
    """In natural order of their names, however the folders below are arranged."""
    convention, labels = CONVENTIONS[database], _read_labels(folder / LABELS)
    named = {_stem(path.name): (name, path) for name, path in _named(convention, folder)}
    if not named:
        raise FacelatchError(f"{folder} holds no {database} scans, named like {convention.example}")
    return [
        Sample(
            OnDisk.at(path),
            name[1].lower(),
            frozenset((*convention.tags(name, path), *labels.get(stem, ()))),
        )
        for stem, (name, path) in sorted(named.items(), key=lambda one: natural_order(Path(one[0])))
    ]


def recognise(folder: Path) -> str | None:
    """The database whose names the files in a folder have."""
    return next((key for key, one in CONVENTIONS.items() if any(_named(one, folder))), None)


def _named(convention: Convention, folder: Path) -> Iterator[tuple[re.Match[str], Path]]:
    for path in sorted(folder.resolve().rglob("*")):
        if name := re.fullmatch(convention.pattern, path.name, re.IGNORECASE):
            yield name, path


def _stem(name: str) -> str:
    return re.split(r"[/\\]", name.strip())[-1].partition(".")[0].lower()


def _read_labels(path: Path) -> dict[str, tuple[str, ...]]:
    """Columns `file`, `expression` and, for twins, `twin`."""
    if not path.is_file():
        return {}
    try:
        lines = path.read_text("utf-8-sig").lower().splitlines() or [""]
        rows = list(csv.reader(lines, delimiter=max(",;\t", key=lines[0].count)))
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise FacelatchError(f"{path} is no CSV file in UTF-8: {error}") from None
    header = [cell.strip() for cell in rows[0]]
    labels = {}
    for number, cells in enumerate(rows[1:], 2):
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if not any(row.values()):
            continue
        if not (row.get("file") and row.get("expression")) or row.get("twin", "") not in (
            "",
            *"ab",
        ):
            raise FacelatchError(
                f"{path}, line {number}: it needs the columns file and expression, "
                "and twin must be A or B"
            )
        neutral = row["expression"].replace(" ", "") in _NEUTRAL
        twin = (f"twin {row['twin']}",) if row.get("twin") else ()
        labels[_stem(row["file"])] = ("neutral" if neutral else "non-neutral", *twin)
    return labels
