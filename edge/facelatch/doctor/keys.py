"""What the door's keys are bound to."""

from facelatch.config import Config
from facelatch.control.key_binding import is_bound
from facelatch.doctor.result import Result
from facelatch.doctor.running import STOP_FIRST
from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.key_wrap import best_binding
from facelatch.messages.status import KEY_PROTECTION

BETTER_BOARD = "on a Raspberry Pi, run the installer with --write-otp yes; elsewhere, fit a TPM"


def check_keys(home: Home, config: Config) -> Result:
    if not home.key_file.exists() and not home.key_elsewhere:
        return Result("keys", "skipped", "the door has none yet")
    try:
        bound = is_bound(home, config, best_binding())
    except FacelatchError as error:
        return Result("keys", "failed", str(error))
    found = KEY_PROTECTION[home.binding]
    if not bound:
        return Result("keys", "warning", found, f"{STOP_FIRST}; then `facelatch key bind`")
    if home.binding in ("serial", "none"):
        return Result("keys", "warning", found, BETTER_BOARD)
    return Result("keys", "ok", found)
