"""Under `sudo facelatch-hub`, a command reads the home with no right but the service's own.

It starts as the service's user, with root's right to open any file. That process copies the files
that were named, and forks. The child gives up every right and runs the command, so a link or a
path that a taken-over service has left in the home leads nowhere. The parent never reads the home.
"""

import ctypes
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import typer

from facelatch.errors import FacelatchError
from facelatch.home import drafting
from facelatch_hub.errors import HubError
from facelatch_hub.home import HubHome

_CHOWN, _DAC_OVERRIDE, _CAPABILITY_VERSION = 1 << 0, 1 << 1, 0x20080522
_RIGHTS = _CHOWN | _DAC_OVERRIDE
_CHUNK_BYTES = 1 << 20
_WRITTEN = {("backup", "file"), ("export", "file"), ("schemas", "folder")}
_USUAL_SUFFIXES = ".join", ".pem"  # of what is written to the working folder, without `--out`

_parent: Connection | None = None


def are_held() -> bool:
    """Root itself runs the hub only in a home of its own."""
    status = Path("/proc/self/status")
    if os.geteuid() == 0 or not status.exists():
        return False
    return bool(int(status.read_text().partition("CapPrm:")[2].split()[0], 16) & _DAC_OVERRIDE)


def drop_in_every_command(app: typer.Typer) -> None:
    for command in app.registered_commands:
        assert command.callback
        command.callback = _dropping(command.callback)
    for group in app.registered_groups:
        assert group.typer_instance
        drop_in_every_command(group.typer_instance)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Proves that it can be written before the change whose only copy it is to hold."""
    if _parent is None or _is_the_service_s(path):
        with _drafting(path) as draft:
            yield draft
        return
    _parent.send_bytes(os.fsencode(path))
    _check_answer(_parent)
    with tempfile.TemporaryDirectory() as folder:
        yield (draft := Path(folder, path.name))
        with draft.open("rb") as file:
            for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
                _parent.send_bytes(chunk)
    _parent.send_bytes(b"")
    _check_answer(_parent)


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    if path.exists():
        raise HubError(f"{path} exists: remove it, or name another file")
    with drafting(path) as draft:
        yield draft


def _dropping(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        global _parent
        name, copies = command.__name__, Path(tempfile.mkdtemp())
        outputs = {
            key: each for key, each in options.items() if key == "out" or (name, key) in _WRITTEN
        }
        try:
            # The paths that `init` is given go into hub.toml, for the service itself to read.
            for key in options.keys() - {"home", *outputs} if name != "init" else ():
                if key == "model" and options[key] != "default":  # of `roll-out`
                    options[key] = str(_readable(Path(options[key]), copies))
                else:
                    options[key] = _readable(options[key], copies)
        except BaseException:
            shutil.rmtree(copies)
            raise
        ours, theirs = Pipe()
        if child := os.fork():
            theirs.close()
            sys.exit(_attend(child, ours, outputs.values(), copies))
        ours.close()
        if _service_could_run(options.get("home")):
            _set_rights(0, 0)  # after the fork, which has left no other thread to keep them
        _parent = theirs
        command(**options)

    return run


def _readable(value: Any, copies: Path) -> Any:
    """A path that the service cannot read becomes that of a copy."""
    if isinstance(value, list):
        return [_readable(each, copies) for each in value]
    if not isinstance(value, Path) or _is_the_service_s(value) or not value.exists():
        return value
    if _service_may(os.R_OK, value, *value.rglob("*")):
        return value
    copy = Path(tempfile.mkdtemp(dir=copies), value.resolve().name)
    if value.is_dir():
        return shutil.copytree(value, copy, copy_function=shutil.copyfile)
    with value.open("rb") as source, copy.open("wb") as target:  # it may be a pipe
        shutil.copyfileobj(source, target)
    return copy


def _service_could_run(home: Path | None) -> bool:
    """If root keeps it from the software or the home, as in a staged install, none has run."""
    folder = HubHome.locate(home).folder
    above = next(each for each in folder.parents if each.exists() and not _is_the_service_s(each))
    software = (Path(module.__file__ or "") for module in (shutil, typer, sys.modules[__name__]))
    return _service_may(os.X_OK, above) and _service_may(os.R_OK, *software)


def _service_may(mode: int, *paths: Path) -> bool:
    _set_rights(0, _RIGHTS)
    allowed = all(os.access(each, mode) for each in paths)
    _set_rights(_RIGHTS, _RIGHTS)
    return allowed


def _is_the_service_s(path: Path) -> bool:
    """Whether the service could have made any part of it a link to somewhere else."""
    for part in (path.absolute(), *path.absolute().parents):
        with suppress(OSError):
            if part.lstat().st_uid == os.geteuid():
                return True
    return False


def _attend(child: int, pipe: Connection, outputs: Collection[Path | None], copies: Path) -> int:
    """Write the files that the command makes. Returns its exit status."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells the child too
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    with pipe, suppress(EOFError, OSError):
        while True:
            path, fault = Path(os.fsdecode(pipe.recv_bytes(4096))), ""
            usual = str(path) == path.name and path.suffix in _USUAL_SUFFIXES
            try:
                if not (usual or path in outputs) or _is_the_service_s(path):
                    raise HubError(f"{path} was not named, and is not written")
                _write(path, pipe)
            except (FacelatchError, OSError) as error:
                fault = str(error)
            pipe.send_bytes(fault.encode(errors="replace"))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _set_rights(0, 0)
    shutil.rmtree(copies, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _write(path: Path, pipe: Connection) -> None:
    """For whoever asked for it, so that they can copy it away."""
    with _drafting(path) as draft:
        owner = (int(os.environ.get(key, 0)) for key in ("SUDO_UID", "SUDO_GID"))
        os.chown(draft, *owner, follow_symlinks=False)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
            pipe.send_bytes(b"")
            file.writelines(iter(partial(pipe.recv_bytes, _CHUNK_BYTES), b""))


def _check_answer(pipe: Connection) -> None:
    if fault := pipe.recv_bytes():
        raise HubError(fault.decode())


def _set_rights(effective: int, permitted: int) -> None:
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    sets = (ctypes.c_uint32 * 6)(effective, permitted, permitted)
    if ctypes.CDLL(None, use_errno=True).capset(header, sets):
        raise OSError(ctypes.get_errno(), "root's rights cannot be given up")
