"""Whether the pins and the OSDP line that the config names can be used."""

import time
from contextlib import ExitStack, closing

from facelatch.config import Config
from facelatch.doctor.result import Result
from facelatch.door import gpio, osdp
from facelatch.door.inputs import Inputs, InputSettings
from facelatch.door.lock import RelayLock
from facelatch.door.signals import Signals
from facelatch.door.wiegand import Wiegand
from facelatch.home import Home

BIAS_SETTLES_S = 0.05
OSDP_WAIT_S = 10

_ACTIVE_MEANS = {
    "fire": "the fire input is active, so the door will be released",
    "exit": "the exit button reads as pressed",
    "bell": "the bell button reads as pressed",
    "tamper": "the enclosure reads as open",
    "contact": "the door reads as open",
}


def check_pins(config: Config, claim: gpio.Claim) -> Result:
    """The lock's line is claimed locked, and never driven otherwise."""
    if not (config.lock or config.inputs or config.signals or config.wiegand):
        return Result("pins", "skipped", "none are configured, so the unit drives no lock")
    try:
        with ExitStack() as claimed:
            if config.lock:
                claimed.callback(RelayLock(config.lock, claim).close)
            if config.signals:
                claimed.callback(Signals(config.signals, claim).close)
            if config.wiegand:
                claimed.callback(Wiegand(config.wiegand, config.card_formats, claim).close)
            levels = read_inputs(config.inputs, claim) if config.inputs else {}
    except gpio.GpioError as error:
        fix = "compare chip and lines with the wiring diagram; `gpioinfo` shows who holds a line"
        return Result("pins", "failed", str(error), fix)
    if active := [meaning for name, meaning in _ACTIVE_MEANS.items() if levels.get(name)]:
        fix = "if that is not so, check the input's wire and its active_level"
        return Result("pins", "failed" if levels.get("fire") else "warning", "; ".join(active), fix)
    return Result("pins", "ok", "every line is free" + (", and the inputs rest" if levels else ""))


def read_inputs(settings: InputSettings, claim: gpio.Claim) -> dict[str, bool]:
    """Which are active."""
    with closing(Inputs(settings, claim)) as inputs:
        time.sleep(BIAS_SETTLES_S)
        return inputs.read()


def check_osdp(settings: osdp.OsdpSettings, home: Home) -> Result:
    fix = "check A and B, the port, address and baud rate, and that both ends have the same key"
    try:
        reading = settings.role == "reader"
        unit = osdp.open_reader(settings, home) if reading else osdp.open_panel(settings, home)
    except osdp.OsdpError as error:
        return Result("osdp", "failed", str(error), "run `facelatch setup`")
    with closing(unit):
        deadline = time.monotonic() + OSDP_WAIT_S
        while (problem := unit.problem) and time.monotonic() < deadline:
            unit.poll()
            time.sleep(0.05)
    if problem:
        return Result("osdp", "failed", problem, fix)
    return Result("osdp", "ok", f"a secure channel is up on {settings.port}")
