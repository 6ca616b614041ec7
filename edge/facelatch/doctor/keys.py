"""What the door's keys are bound to, and whether swap could put them on the card anyway."""

from pathlib import Path

from facelatch.config import Config
from facelatch.control.key_binding import is_bound
from facelatch.doctor.result import Result
from facelatch.doctor.running import STOP_FIRST
from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.key_wrap import best_binding
from facelatch.messages.status import KEY_PROTECTION

BETTER_BOARD = "on a Raspberry Pi, run the installer with --write-otp yes; elsewhere, fit a TPM"
SWAP_FIX = "reboot if you have just run the installer; else switch it off, unless it is encrypted"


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


def check_swap(root: Path = Path("/")) -> Result | None:
    """A line only if there is a fault. Compressed memory is none, unless a disk lies behind it."""

    def reaches_a_disk(swap: str) -> bool:
        backing = root / "sys/block" / Path(swap).name / "backing_dev"
        has_backing = backing.exists() and backing.read_text().strip() != "none"
        return has_backing or not swap.startswith("/dev/zram")

    table = root / "proc/swaps"  # a kernel that cannot swap has none
    swaps = [row.split()[0] for row in table.read_text().splitlines()[1:]] if table.exists() else []
    if not (on_disk := ", ".join(filter(reaches_a_disk, swaps))):
        return None
    return Result("swap", "warning", f"{on_disk} can put faces and keys on the disk", SWAP_FIX)
