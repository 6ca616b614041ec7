"""Makes a test host a wired Raspberry Pi 5, as its Python's `sitecustomize`.

It fakes only the GPIO request, the camera and the kernel's word on the clock, so it serves the
first release too, which has no bench. A file `broken` in a release names a fault for it to have.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

RESTING_HIGH = {6, 25}  # the exit and bell buttons
FAULT = "".join(path.read_text().strip() for path in Path(sys.prefix).glob("broken"))


class Request:
    def __init__(self, chip, lines, **_):
        if FAULT == "lock":
            raise OSError("the line is busy")

    def get_value(self, line):
        return gpiod.line.Value(int(line in RESTING_HIGH))

    def set_value(self, line, value):
        pass

    def wait_edge_events(self, timeout):
        return False

    def release(self):
        pass


class Camera:
    def __init__(self, settings):
        if FAULT == "camera":
            raise realsense.CameraError("no depth camera is connected")

    def read(self, timeout_s=1):
        time.sleep(0.5)
        return Frame(np.full((480, 848), 2500, np.uint16), 1.0, Lens(848, 480, 420, 420, 424, 240))

    def close(self):
        pass


if find_spec("facelatch") and find_spec("gpiod"):
    import gpiod
    import numpy as np

    from facelatch.capture import realsense
    from facelatch.capture.frame import Frame, Lens
    from facelatch.door import clock

    name = "gpio" if find_spec("facelatch.door.gpio") else "pins"  # before 0.3.0
    gpio = import_module(f"facelatch.door.{name}")
    gpiod.request_lines, realsense.RealSenseCamera = Request, Camera
    gpio.chips = lambda: {"pinctrl-rp1": Path("/dev/null")}
    clock.SystemClock.ntp_synchronized = lambda _: True
    if FAULT == "reader":
        import serial

        serial.Serial.write = lambda _, data: len(data)
    if FAULT == "broker":
        from paho.mqtt.client import Client

        connect = Client.connect
        Client.connect = lambda self, host, *_, **__: connect(self, host, 1)
