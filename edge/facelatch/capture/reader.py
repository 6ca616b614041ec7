"""Any capture on disk, as frames."""

from collections.abc import Iterator
from pathlib import Path

from facelatch.capture.folder import INTRINSICS, natural_order, read_folder
from facelatch.capture.frame import CaptureError, Frame
from facelatch.capture.mesh import MESH_SUFFIXES, read_mesh
from facelatch.capture.recording import read_recording

_READERS = {
    **dict.fromkeys((".bag", ".db3"), read_recording),
    **dict.fromkeys(MESH_SUFFIXES, read_mesh),
}


def read_capture(path: Path | str) -> Iterator[Frame]:
    """Frames are read as they are asked for. Every error names the capture."""
    path = Path(path)
    try:
        if path.is_dir():
            yield from read_folder(path)
        elif not path.exists():
            raise CaptureError("there is no such file or folder")
        elif path.is_file() and path.suffix.lower() in _READERS:
            yield from _READERS[path.suffix.lower()](path)
        else:
            raise CaptureError(f"it is no capture: give a folder, or {', '.join(_READERS)}")
    except CaptureError as error:
        named = str(error) if str(path) in str(error) else f"{path}: {error}"
        raise CaptureError(named) from None
    except OSError as error:
        raise CaptureError(f"{error.filename or path}: {error.strerror}") from None


def list_captures(folder: Path) -> dict[str, Path]:
    """The captures in a folder by name, in natural order. Stray files are passed over."""
    try:
        paths = [path for path in folder.iterdir() if _looks_like_capture(path)]
    except OSError as error:
        raise CaptureError(f"{error.filename}: {error.strerror}") from None
    captures: dict[str, Path] = {}
    for path in sorted(paths, key=natural_order):
        name = path.name if path.is_dir() else path.stem
        if name in captures:
            raise CaptureError(f"{captures[name]} and {path} have the same name: rename one")
        captures[name] = path
    if not captures:
        raise CaptureError(f"{folder} holds no captures")
    return captures


def _looks_like_capture(path: Path) -> bool:
    """Half a capture, or a broken link, counts: someone would otherwise be left out unnoticed."""
    if path.name.startswith("."):
        return False
    if path.is_dir():
        return (path / "depth").exists() or any((path / name).exists() for name in INTRINSICS)
    return path.suffix.lower() in _READERS or not path.exists()
