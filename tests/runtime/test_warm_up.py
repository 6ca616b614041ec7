import subprocess
import sys

SCRIPT = """
import gc
from dataclasses import replace

from numba.core.dispatcher import Dispatcher

from facelatch.capture.reader import read_capture
from facelatch.daemon import warm_up
from facelatch.demo import SAMPLES
from facelatch.doctor import timing
from facelatch.model import Model
from facelatch.recognizer import Recognizer

def loaded():
    kernels = (one for one in gc.get_objects() if type(one).__base__ is Dispatcher)
    return {(one.__name__, str(types)) for one in kernels for types in one.signatures}

model = Model.load()
warm_up.load_kernels(model)
warm = loaded()
recognizer = timing.among_a_crowd(model, timing.sample_template(Recognizer(model)), 20)
for name in ("member-1", "stranger", "flat-photo"):
    frames = list(read_capture(SAMPLES / "visits" / name))
    for frame in frames:
        frame.depth.flags.writeable = False  # as a camera's is
        recognizer.watch(frame, 0)
    recognizer.identify(frames)
    recognizer.identify(replace(frame, picture=None) for frame in frames)
assert len(warm) >= 19 and loaded() == warm, loaded() - warm
"""


def test_no_kernel_is_left_to_compile_at_a_visit():
    """In a process of its own, in which no other test has loaded any."""
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
