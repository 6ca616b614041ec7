"""The secrets that a board has and its memory card lacks. Reading them needs root.

`facelatch-board.service` runs this before the door starts.
"""

import base64
import hashlib
import logging
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec

from facelatch import key_wrap
from facelatch.errors import FacelatchError
from facelatch.home import drafting

log = logging.getLogger(__name__)

TPM = Path("/dev/tpmrm0")
OTP_TOOL = "rpi-otp-private-key"
SERIAL_FILES = (Path("/proc/device-tree/serial-number"), Path("/sys/class/dmi/id/product_uuid"))
TOOL_WAIT_S = 10

# Every stored key depends on these three. Without `noda`, power cuts would lock the TPM.
_LABEL = b"facelatch storage"
_TPM_KEY = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|sign|noda"
_SCRYPT = {"n": 2**16, "r": 8, "p": 1}  # slow, since a serial number can be guessed


class BoardError(FacelatchError):
    pass


def publish() -> None:
    """Leave each secret where the service finds it. One that fails does not hold up the others."""
    for source, read in (("tpm", read_tpm), ("otp", read_otp), ("serial", read_serial)):
        try:
            raw = read()
        except BoardError as error:
            log.warning("%s", error)
            continue
        if raw and any(raw):
            secret = hashlib.scrypt(raw, salt=_LABEL, dklen=32, maxmem=2**27, **_SCRYPT)
            with drafting(key_wrap.SECRETS / source) as draft:
                draft.write_bytes(base64.urlsafe_b64encode(secret))
                draft.chmod(0o440)  # the folder gives it the service's group


def read_tpm() -> bytes | None:
    """A primary key follows from the TPM's own seed, so nothing is stored in it or beside it."""
    if not TPM.exists():
        return None
    with tempfile.TemporaryDirectory() as folder:
        key = f"--tcti=device:{TPM}", f"--key-context={folder}/key", "--hash-algorithm=sha256"
        kind = "--hierarchy=o", "--key-algorithm=hmac:sha256", f"--attributes={_TPM_KEY}"
        _run("tpm2_createprimary", *key, *kind)
        return _run("tpm2_hmac", *key, given=_LABEL)


def read_otp() -> bytes | None:
    """A Raspberry Pi's device key, which is all zeros until it is written."""
    if not shutil.which(OTP_TOOL):
        return None
    digits = _run(OTP_TOOL).strip()
    if not re.fullmatch(rb"[0-9a-f]{64}", digits):
        raise BoardError(f"{OTP_TOOL} gives no key: update the board's firmware")
    return bytes.fromhex(digits.decode())


def otp_is_blank() -> bool:
    with suppress(BoardError):
        return read_otp() == bytes(32)
    return False


def write_otp() -> None:
    """It cannot be undone. The makers' other tools expect a P-256 key there."""
    key = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
    _run(OTP_TOOL, "-y", "-w", f"{key:064x}")


def read_serial() -> bytes | None:
    return next((file.read_bytes().strip(b"\0\n") for file in SERIAL_FILES if file.exists()), None)


def _run(tool: str, *words: str, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run([tool, *words], input=given, capture_output=True, timeout=TOOL_WAIT_S)
    except (OSError, subprocess.TimeoutExpired):
        raise BoardError(f"{tool} is missing, or does not answer") from None
    if done.returncode:  # a line of its output may hold the key
        raise BoardError(f"{tool} has failed: run it yourself to see why")
    return done.stdout


if __name__ == "__main__":
    publish()
