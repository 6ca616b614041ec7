"""A model as one file, for its way from hub to door, and the models kept in a door's home."""

import io
import shutil
import zipfile
from collections.abc import Callable, Container
from pathlib import Path

from facelatch.home import Home, drafting
from facelatch.model import FILES, MANIFEST, MAX_BYTES, SINCE_FORMAT_3, ModelError


def bundle(folder: Path) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in _names(lambda name: (folder / name).exists()):
            archive.writestr(zipfile.ZipInfo(name), (folder / name).read_bytes())
    return data.getvalue()


def unbundle(data: bytes, folder: Path) -> None:
    """Only the names that a model has are read. The manifest comes last, and marks it whole."""
    files = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # A zip of the model's folder has its files one level down.
            (manifest,) = (n for n in archive.namelist() if n.rpartition("/")[2] == MANIFEST)
            within = manifest.removesuffix(MANIFEST)
            for name in _names(lambda name: within + name in archive.namelist()):
                with archive.open(within + name) as packed:
                    files[name] = packed.read(MAX_BYTES + 1)
    except Exception:  # zipfile raises whatever it trips over
        raise ModelError("its files are not a model's") from None
    if max(map(len, files.values())) > MAX_BYTES:
        raise ModelError(f"one of its files unpacks to more than {MAX_BYTES:,} bytes")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in files.items():
        with drafting(folder / name) as draft:
            draft.write_bytes(content)


def drop_models(home: Home, keep: Container[str | None]) -> None:
    for folder in home.models.glob("*"):
        if folder.name not in keep:
            shutil.rmtree(folder, ignore_errors=True)


def holds_model(home: Home, model_id: str) -> bool:
    return (home.models / model_id / MANIFEST).exists()


def _names(present: Callable[[str], bool]) -> list[str]:
    return [name for name in (*FILES, MANIFEST) if name not in SINCE_FORMAT_3 or present(name)]
