import os
from functools import partial
from unittest.mock import Mock

import pytest

from facelatch.capture.camera import CameraError
from facelatch.config import Config
from facelatch.control.requests import ControlError, Scan
from facelatch.daemon import supervisor
from facelatch.daemon.recognizer_process import run_recognizer
from facelatch.daemon.supervisor import Supervisor
from unruly_children import dead_until_reset, hang_once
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
        camera.run_task(Scan(limit_s=100))
    eventually(lambda: len(events) == 4)
    assert [event.event for event in events] == ["camera_failed", "camera_recovered"] * 2


def test_a_camera_that_fails_twice_is_reset(later, monkeypatch):
    """librealsense 1086, 3329 and 8439."""
    monkeypatch.setattr(supervisor, "RETRY_FIRST_S", 0.01)
    camera, failures = Supervisor(dead_until_reset, lambda _: None), []
    monkeypatch.setattr(camera, "_failed", failures.append)
    camera.start(listener=None)
    later.callback(camera.stop)
    eventually(lambda: camera.state == "ok")
    assert failures == ["no frames"] * 2


@pytest.mark.parametrize(("reset", "calls"), [(False, ["open"]), (True, ["reset", "open"])])
def test_the_reset_comes_before_the_camera_is_opened(home, monkeypatch, reset, calls):
    for name in ("os._exit", "signal.signal"):
        monkeypatch.setattr(name, Mock())
    camera = Mock(**{"open.side_effect": CameraError("no frames")})
    run_recognizer(Mock(), reset, home, Config(), camera.open, camera.reset)
    assert [call[0] for call in camera.method_calls] == calls
