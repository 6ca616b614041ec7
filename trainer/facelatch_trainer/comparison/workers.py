"""Who does the work: this machine's cores, or a Dask cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from joblib import parallel_config

from facelatch.errors import FacelatchError

_WAIT_S = 10


@contextmanager
def workers(jobs: int, scheduler: str | None, work: Path) -> Iterator[None]:
    if scheduler is None:
        with parallel_config(n_jobs=jobs or -1):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise FacelatchError("--scheduler needs Facelatch's `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=_WAIT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise FacelatchError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        # A folder of the same name on a worker's own disk would swallow its results.
        with NamedTemporaryFile(dir=work) as marker:
            sees = client.run(os.path.exists, marker.name)
        if not sees:
            raise FacelatchError(f"the Dask cluster at {scheduler} has no workers")
        if blind := [worker for worker, seen in sees.items() if not seen]:
            raise FacelatchError(f"the worker {blind[0]} cannot see {work}: use a shared --work")
        with parallel_config("dask", n_jobs=-1):
            yield
