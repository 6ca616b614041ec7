"""From the optics to the broker. `benchmarks/camera_arrivals.py` does this 300 times."""

import pytest

pytest.importorskip("pyrealsense2", exc_type=ImportError)

from arrivals import running_site
from facelatch_trainer.subjects import Heads


def test_a_member_enrolled_by_day_is_well_seen_in_any_light_by_a_faulty_camera(
    home, mosquitto, shared_data
):
    heads = Heads(shared_data / "heads" / "ict_facekit.npz")
    with running_site(home, heads, mosquitto.start()) as site:
        site.enrol()
        arrivals = [
            site.arrive(1, "lamp", ("no-metadata", "lapsing-alternation", "dropped-frames")),
            site.arrive(2, "backlit", ("inverted-metadata", "early-alternation")),
            site.arrive(3, "ceiling", ("no-alternation",)),
        ]
        assert "does not alternate" in site.door.status.notices["camera"]
        assert site.door.events().count("camera_degraded") == 1
    for arrival in arrivals:
        assert arrival.well_seen and {truth.kind for truth in arrival.frames} == {"infrared"}
        assert arrival.decision["outcome"] != "no_face"
