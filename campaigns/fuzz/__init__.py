"""Spoilt and oversized input for every reader. Each must take it, or refuse it in one line."""

import random
import resource
import signal
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

import hub_rig
from campaigns.fuzz import files, handlers, limits
from campaigns.fuzz.spoil import Reader
from facelatch.errors import FacelatchError
from postgres_server import Postgres

MOST_CPU_S, MOST_MEMORY_MB = 10, 1000


class TooSlow(BaseException):
    """No `except Exception` of a reader's can hide it."""


def run(folder: Path, cases: int, seed: int, only: str, postgresql: bool) -> None:
    with ExitStack() as later:
        server = later.enter_context(closing(Postgres())) if postgresql else None
        rig = hub_rig.Rig.new(folder, database={"url": server.new_database()} if server else {})
        later.callback(rig.close)
        readers = {each.name: each for each in (*files.readers(folder), *handlers.readers(rig))}
        faults = []
        for reader in readers.values():
            for sample in reader.samples:  # which also loads what it needs, before the caps
                reader.read(sample)
            if only in reader.name:
                faults += _fuzz(reader, cases, random.Random(f"{seed} {reader.name}"))
        for trial in limits.trials(readers, folder):
            if only in trial.name:
                faults += _try_limit(trial)
    assert not faults, "\n\n".join(faults)


def _fuzz(reader: Reader, cases: int, chance: random.Random) -> list[str]:
    count, refused, slowest_s = max(cases // reader.cost, 1), 0, 0.0
    faults: dict[str, str] = {}  # one for each place
    for _ in range(count):
        data, began_s = reader.spoil(chance.choice(reader.samples), chance), time.process_time()
        try:
            refused += _refusal(reader.read, data) is not None
        except (Exception, TooSlow) as error:
            place = str(traceback.extract_tb(error.__traceback__)[-1])
            if place not in faults:
                with tempfile.NamedTemporaryFile(prefix="facelatch-fuzz-", delete=False) as kept:
                    kept.write(data)
                faults[place] = f"{reader.name}, on {kept.name}\n{traceback.format_exc(-6)}"
        slowest_s = max(slowest_s, time.process_time() - began_s)
    print(f"{count:6,} cases, {refused:5,} refused, slowest {slowest_s:.2f} s: {reader.name}")
    return list(faults.values())


def _try_limit(trial: limits.Trial) -> list[str]:
    data, began_s = trial.make(), time.process_time()
    try:
        refusal = _refusal(trial.read, data)
    except (Exception, TooSlow):
        return [f"{trial.name}\n{traceback.format_exc(-4)}"]
    outcome = "refused" if refusal else "taken"
    print(f"{outcome:>7} in {time.process_time() - began_s:.2f} s: {trial.name}")
    as_promised = trial.refusal in (refusal or "") if trial.refusal else refusal is None
    return [] if as_promised else [f"{trial.name}: {outcome}: {refusal!s:.300}"]


def _refusal(read: Callable[[bytes], object], data: bytes) -> str | None:
    try:
        with _capped():
            read(data)
    except FacelatchError as error:
        assert str(error), "a refusal without a cause"
        return str(error)
    return None


@contextmanager
def _capped() -> Iterator[None]:
    """Past the cap on memory, an allocation fails. Time is CPU time, so load does not count."""

    def interrupt(*_: object) -> None:
        raise TooSlow(f"over {MOST_CPU_S} s")

    before = resource.getrlimit(resource.RLIMIT_AS)
    most = psutil.Process().memory_info().vms + MOST_MEMORY_MB * 1_000_000
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_S)
    resource.setrlimit(resource.RLIMIT_AS, (most, before[1]))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)
