"""A whole door on the simulated D435: a member enrols by day, and arrives in every light.

    python benchmarks/camera_arrivals.py HEADS PORTRAITS NETWORKS [ARRIVALS]

The camera has each of its faults in turn, and then all that can go together. This measures the
pictures that the door gets, and that its decisions come through Mosquitto.
"""

import shutil
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import get_args

from facelatch.bench.d435 import Fault
from facelatch.capture.camera import FPS
from facelatch.home import Home
from facelatch_trainer.cli.options import open_heads

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # both folders have a running_door
from arrivals import running_site
from broker import Mosquitto

LIGHTS = ("lamp", "backlit", "ceiling")
TOGETHER = tuple(f for f in get_args(Fault) if f not in ("no-alternation", "no-metadata"))
ROUNDS = {"none": (), **{fault: (fault,) for fault in get_args(Fault)}, "together": TOGETHER}


def tell(name, arrivals):
    frames = [truth for one in arrivals for truth in one.frames]
    decided = Counter(one.decision["outcome"] for one in arrivals if one.decision)
    print(
        f"{name:22} well seen {sum(one.well_seen for one in arrivals)} of {len(arrivals)}; "
        f"of {len(frames)} frames {sum(t.dot_free for t in frames)} dot-free, "
        f"{sum(t.good for t in frames)} exposed too; decided {decided.total()} {dict(decided)}",
        flush=True,
    )


def main(facekit, portraits, networks, count):
    heads, arrivals = open_heads(facekit, None, portraits, networks), []
    with tempfile.TemporaryDirectory() as work, closing(Mosquitto(Path(work, "broker"))) as broker:
        home = Home(Path(work, "home"))
        shutil.copytree(networks, home.folder / "networks")
        with running_site(home, heads, broker.start()) as site:
            site.enrol()
            each = count // len(ROUNDS)
            for name, faults in ROUNDS.items():
                for _ in range(each):
                    seed = len(arrivals) + 1
                    arrivals.append(one := site.arrive(seed, LIGHTS[seed % len(LIGHTS)], faults))
                    if not (one.well_seen and one.decision):
                        print(
                            f"  arrival {seed}:",
                            one.light,
                            [t for t in one.frames if not t.good][:3],
                        )
                tell(name, arrivals[-each:])
    for light in LIGHTS:
        tell(light, [one for one in arrivals if one.light == light])
    tell("all", arrivals)
    admitted = [one for one in arrivals if one.decision and one.decision["outcome"] == "match"]
    waited_ms = median(1000 * len(one.frames) / FPS for one in admitted)
    print(f"From a metre's distance to the admission, in the camera's time: {waited_ms:.0f} ms")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int((sys.argv[4:] or [300])[0]))
