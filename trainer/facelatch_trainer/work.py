"""Work spread over the cores, with a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

import cv2
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def each(
    task: Callable[[Item], Result], items: Sequence[Item], doing: str, batch: int = 8
) -> Iterator[Result]:
    """Results in order. `joblib.parallel_config` says how many cores work on them. The task,
    which may hold a whole model, is sent to a worker once a batch."""
    batch = max(1, min(batch, len(items) // 16))
    batches = (delayed(_work)(task, items[n : n + batch]) for n in range(0, len(items), batch))
    results = Parallel(return_as="generator", max_nbytes=None)(batches)
    yield from shown(chain.from_iterable(results), doing, len(items))


def shown(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    return track(items, f"{doing:<30}", total, console=console)


@contextmanager
def step(doing: str) -> Iterator[None]:
    with console.status(doing):
        yield
    console.print(doing)


def _work(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    cv2.setNumThreads(1)  # every core has a worker already
    return list(map(task, items))
