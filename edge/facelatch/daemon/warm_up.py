"""Run the recogniser on a simulated visit, so that no member waits while its kernels compile."""

from pathlib import Path

from facelatch.capture.reader import read_capture
from facelatch.face.enrolment import Enrolment
from facelatch.model import Model
from facelatch.recognizer import Recognizer

REHEARSAL = Path(__file__).with_name("rehearsal")


def load_kernels(model: Model) -> None:
    """On a gallery of its own, since the door's may be empty. Twins take every step there is."""
    frames, recognizer, track = list(read_capture(REHEARSAL)), Recognizer(model), model.track()
    for frame in frames:
        recognizer.watch(frame, now_s=0)
        track.see(frame)
    if track.views:
        template = recognizer.make_template(Enrolment.of(track.views[:2], model.reference))
        recognizer.add_many([("one", template), ("twin", template)])
        recognizer.identify(frames)


def try_out(recognizer: Recognizer) -> None:
    """A model that is unfit should fail now, and not at someone's visit."""
    recognizer.identify(read_capture(REHEARSAL))


if __name__ == "__main__":  # an installer compiles them while the old release still runs
    load_kernels(Model.load())
