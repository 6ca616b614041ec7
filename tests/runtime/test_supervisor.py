import os
from functools import partial

import pytest

from facelatch.control.requests import ControlError, Sit
from facelatch.daemon import supervisor
from facelatch.daemon.supervisor import Supervisor
from unruly_children import hang_once
from waiting import eventually


def test_a_camera_process_that_hangs_or_dies_is_replaced(tmp_path, later, monkeypatch):
    """librealsense 8439 and 7252."""
    monkeypatch.setattr(supervisor, "RETRY_FIRST_S", 0.01)
    events, marker = [], tmp_path / "hung"
    camera = Supervisor(partial(hang_once, marker=marker), events.append)
    camera.start(listener=None)
    later.callback(camera.stop)

    eventually(lambda: len(events) == 2 and camera.state == "ok")
    assert "hung" in events[0].detail
    with pytest.raises(ProcessLookupError):
        os.kill(int(marker.read_text()), 0)
    with pytest.raises(ControlError, match="ended unexpectedly"):
        camera.run_task(Sit(limit_s=100))
    eventually(lambda: len(events) == 4)
    assert [event.event for event in events] == ["camera_failed", "camera_recovered"] * 2
