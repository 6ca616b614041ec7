"""Whether clock, broker and disk are fit for a door."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from facelatch.config import Config, MqttSettings, RecognitionSettings
from facelatch.doctor.result import Result
from facelatch.door.clock import Clock, TrustedClock
from facelatch.home import LOW_DISK_BYTES, Home
from facelatch.link.session import LinkDown, Session, VersionRefused
from facelatch.messages.base import topic
from facelatch.messages.status import Availability

CLOCK_FIX = "check `timedatectl`, or fit a clock battery and name it in [clock] battery_rtc"
BROKER_FIX = "check [mqtt] url, password and certificates, the clock, and the broker's own log"
GPU_DROP_IN = Path("/etc/systemd/system/facelatch.service.d/gpu.conf")
GPU_PROVIDERS = {"CUDAExecutionProvider", "TensorrtExecutionProvider"}
SPARE_MB = LOW_DISK_BYTES / 1e6


def check_clock(clock: Clock, config: Config) -> Result:
    trusted = TrustedClock(clock)
    if (now := trusted.now()) is None:
        found = f"{trusted.problem}, so people with hours or dates are refused"
        return Result("clock", "failed", found, CLOCK_FIX)
    found = f"{config.rules.local(now):%Y-%m-%d %H:%M %Z}"
    if config.clock.battery_rtc is None:
        found += ", but it will be lost in a power cut with no network"
        return Result("clock", "warning", found, "fit a battery, and set [clock] battery_rtc")
    if (rtc := clock.rtc()) is None or abs((rtc - now).total_seconds()) > 60:
        found += f", but {config.clock.battery_rtc} is missing or wrong"
        return Result("clock", "warning", found, "check its battery, then `hwclock --systohc`")
    return Result("clock", "ok", found)


def check_gpu(settings: RecognitionSettings, drop_in: Path = GPU_DROP_IN) -> Result | None:
    """Under sudo the GPU always works, so the service's own groups must be looked at."""
    if GPU_PROVIDERS.isdisjoint(settings.providers):
        return None
    if drop_in.exists():
        return Result("gpu", "ok", "the service is in the GPU's groups")
    fix = "run `sudo systemd/install.sh --gpu`"
    return Result("gpu", "failed", "the service is not in the GPU's groups", fix)


def check_broker(settings: MqttSettings, door: str) -> Result:
    """Connects as the door itself, so it must not be called while the door runs."""
    address = f"{settings.host}:{settings.port}"
    try:
        try:
            refusal = _try_publishing(settings, door, settings.version or "5")
        except VersionRefused:
            refusal = _try_publishing(settings, door, settings.version or "3.1.1")
    except LinkDown as error:
        return Result("broker", "failed", f"{address}: {error}", BROKER_FIX)
    if refusal:
        fix = f"let this user publish to facelatch/{door}/# in the broker's ACL"
        return Result("broker", "failed", f"{address}: {refusal}", fix)
    return Result("broker", "ok", f"{address}, {'with' if settings.tls else 'without'} TLS")


def _try_publishing(settings: MqttSettings, door: str, version: str) -> str | None:
    """The broker's refusal, if there is one."""
    with closing(Session(settings, door, version)) as session:
        session.open()
        offline = Availability(state="offline").model_dump_json()
        session.publish(topic(door, "availability"), offline, retain=True)
        try:
            while not (session.settled or session.refusal):
                session.pump(0.1)
        except LinkDown:
            if not session.refusal:  # some brokers hang up at a refusal
                raise
        return session.refusal


def check_disk(home: Home, config: Config) -> Result:
    folder = next(path for path in (home.folder, *home.folder.parents) if path.exists())
    if not os.access(folder, os.W_OK):
        fix = "run this with sudo; if the disk is read-only, see `dmesg`: the card may be worn out"
        return Result("disk", "failed", f"{folder} cannot be written", fix)
    free_mb = shutil.disk_usage(folder).free / 1e6
    found = f"{free_mb:,.0f} MB free for {home.folder}"
    fix = (
        "free some space, or lower [journal] max_mb: an entry that cannot be journalled is refused"
    )
    if free_mb < SPARE_MB:
        return Result("disk", "failed", found, fix)
    if free_mb < SPARE_MB + config.journal.max_mb:
        return Result("disk", "warning", f"{found}, too little for a full journal", fix)
    return Result("disk", "ok", found)
