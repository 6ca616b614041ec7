"""Seeded steps at a real hub and its doors, held to a small model of what the site intends."""

import logging
from collections import Counter
from contextlib import closing
from pathlib import Path

from broker import Mosquitto
from campaigns.site import hurry
from site_jobs import WholeTrial


def run(folder: Path, runs: int, steps: int, seed: int) -> None:
    hurry()
    logging.basicConfig(filename=folder / "intent.log")
    tally = Counter[str]()
    for each in range(seed, seed + runs):
        print(f"seed {each}", flush=True)
        home = folder / str(each)
        home.mkdir()
        with (
            closing(Mosquitto(home / "broker").start()) as broker,
            closing(WholeTrial(home, broker.url, each)) as trial,
        ):
            trial.run(steps)
        tally += trial.tally + Counter(steps=len(trial.done))
    print(", ".join(f"{count:,} {what}" for what, count in sorted(tally.items())))
