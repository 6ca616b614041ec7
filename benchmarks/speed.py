"""Our stages beside dlib's detect and describe, one core each, on simulated 848×480 frames.

python benchmarks/speed.py
"""

import subprocess
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from statistics import median

from facelatch.doctor.timing import fill, follow, median_ms, sample_frames
from facelatch.face import grid
from facelatch.features.lndp import REGION, SCALES, lndp_histograms
from facelatch.model import Model
from facelatch.recognizer import Recognizer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from twins import plain_lndp_histograms

ROUNDS = 9


def main() -> None:
    from dlib_faces import Dlib, as_photo

    model, dlib = Model.load(), Dlib()
    thousand, ten_thousand = Recognizer(model), Recognizer(model)
    template = fill(thousand, 1_000)
    fill(ten_thousand, 10_000)
    frames, empty = sample_frames()
    photo = as_photo(frames[0])
    assert dlib.describe(photo) is not None
    assert ten_thousand.identify(frames).outcome == "match"
    normals = grid.normals(model.reference.depth_mm)[(slice(None), *REGION)]
    # The lowest id teaches the site, so this is the dearest person to add and remove.
    first = str(uuid.UUID(int=0))

    def lndp(count: Callable[..., object]) -> Callable[[], object]:
        return lambda: [count(normals, scale, 3) for scale in SCALES]

    work: dict[str, Callable[[], object]] = {
        "dlib": lambda: dlib.describe(photo),
        "frames": lambda: follow(thousand, frames),
        "empty": lambda: thousand.sight(empty),
        "visit": lambda: thousand.identify(frames),
        "big visit": lambda: ten_thousand.identify(frames),
        "add and remove": lambda: (ten_thousand.add(first, template), ten_thousand.remove(first)),
        "kernel": lndp(lndp_histograms),
        "twin": lndp(plain_lndp_histograms),
    }
    # In turns, so that whatever else the machine does weighs on all alike.
    rounds = [{name: median_ms(task, 1) for name, task in work.items()} for _ in range(ROUNDS)]
    ms = {name: median(one[name] for one in rounds) for name in work}
    frame_ms, change_ms = ms["frames"] / len(frames), ms["add and remove"] / 2
    rows = [
        ("dlib: detect and describe", ms["dlib"], ""),
        ("One frame", frame_ms, f"{ms['dlib'] / frame_ms:.0f} times as fast as dlib"),
        ("An empty frame", ms["empty"], f"{ms['dlib'] / ms['empty']:.0f} times as fast as dlib"),
        ("A visit, 1,000 enrolled", ms["visit"], f"{ms['visit'] / ms['dlib']:.2f} dlib frames"),
        ("A visit, 10,000", ms["big visit"], f"{ms['big visit'] / ms['visit']:.2f} times that"),
        ("Add or remove, 10,000", change_ms, f"{change_ms / ms['dlib']:.1f} dlib frames"),
        ("LNDP kernel", ms["kernel"], f"{ms['twin'] / ms['kernel']:.1f} times as fast as NumPy"),
    ]
    for name, spent_ms, ratio in rows:
        print(f"{name:<28}{spent_ms:8.2f} ms  {ratio}")
    subprocess.run([sys.executable, __file__, "memory"], check=True)


def memory() -> None:
    recognizer = Recognizer(Model.load())
    fill(recognizer, 10_000)
    recognizer.identify(sample_frames()[0])
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    print(f"Most memory, 10,000 enrolled {int(status['VmHWM'].split()[0]) / 1024:7.0f} MB")


if __name__ == "__main__":
    memory() if sys.argv[1:] == ["memory"] else main()
