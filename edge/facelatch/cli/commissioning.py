"""The steps of `facelatch commission`. Nothing is written until all of them have passed."""

import sys
from pathlib import Path

from facelatch.bench.door import refuse_real_door
from facelatch.cli import devices
from facelatch.cli.config_editor import ConfigEditor
from facelatch.cli.options import agreed, say
from facelatch.config import Config, ConfigError
from facelatch.doctor.running import STOP_FIRST, running_status
from facelatch.doctor.wires import read_inputs
from facelatch.door import gpio
from facelatch.door.osdp.key import KeyKeeper
from facelatch.door.presets import PARTS, PRESETS
from facelatch.fleet import board_setup, joining
from facelatch.fleet.membership import Membership
from facelatch.home import Home, HomeBusy

UNLOCKING = ("hub.allow_unlock", "hub.allow_hold_open")
MOUNTED_ROTATION = 90  # as in the mounting diagram


class Commissioning:
    def __init__(self, home: Home, config: Config, join_file: Path | None) -> None:
        if running_status(home):
            raise HomeBusy(STOP_FIRST)
        self._home, self._before, self._editor = home, config, ConfigEditor(home)
        self._invitation = joining.read_invitation(join_file) if join_file else None
        joined = Membership.read(home)
        if self._invitation and joined and joined.board == self._invitation.board:
            self._invitation = None
        if self._invitation:
            joining.refuse_expired(self._invitation)
        self._in_fleet = bool(joined or join_file)
        self._board = devices.board_of(devices.gpio_chips())
        self._unrestored: list[str] = []

    def restore(self, *, with_wiring: bool) -> None:
        """An earlier board's setup, unless this one has wiring of its own."""
        if not self._invitation or self._before.has_wires or self._before.bench:
            return
        try:
            keys, self._unrestored = board_setup.read(self._invitation.setup)
        except ConfigError:
            if with_wiring:
                raise
            return
        wiring = with_wiring and any(map(board_setup.is_wiring, keys))
        for key, value in keys.items():
            if (wiring or not board_setup.is_wiring(key)) and key not in UNLOCKING:
                self._restore(key, value)
        self._pair_unless_keyed()
        if keys.keys() - set(UNLOCKING):
            say(f"The {'wiring and ' * wiring}settings of the earlier board are restored.")

    def _restore(self, key: str, value: object) -> None:
        earlier = devices.board_of([str(value)]) if key.endswith(".chip") else None
        if earlier and self._board:
            old, new = PRESETS[earlier], PRESETS[self._board]
            if old.lines != new.lines:
                raise ConfigError(
                    f"the earlier board was a {old.board}, and this is a {new.board}: "
                    f"wire it by its own diagram, and give --wiring {self._board}"
                )
            value = new.chip
        if self._editor.get(key) is None:
            self._editor.set(key, value)

    def use_bench(self) -> None:
        refuse_real_door(self._before)
        if not self._before.bench:
            self._editor.set("bench", {})
            self._editor.set("rules.mode", self._editor.get("rules.mode") or "face-or-card")

    def use_preset(self, name: str, unwired: set[str], reader: str | None) -> None:
        preset = PRESETS[name]
        if self._before.bench:  # whose sample people anyone could impersonate
            raise ConfigError(f"{self._home.folder} is a bench's home: give a real door its own")
        if self._board not in (None, name):
            raise ConfigError(f"this board is no {preset.board}: give --wiring {self._board}")
        if unknown := sorted(unwired - set(PARTS)):
            raise ConfigError(f"--without takes {', '.join(PARTS)}, and not {unknown[0]}")
        self._editor.update(preset.keys_without(unwired))
        if not self._before.has_wires and self._editor.get("camera.rotation") is None:
            self._editor.set("camera.rotation", MOUNTED_ROTATION)
        if reader is None:
            return
        if reader.lower() != "wiegand":
            self._editor.update({"osdp.role": "panel", "osdp.port": _adapter(reader)})
            self._editor.drop_entry_reader("wiegand")
            self._pair_unless_keyed()
        elif preset.wiegand:
            d0, d1 = preset.wiegand
            self._editor.update({"wiegand.chip": preset.chip, "wiegand.d0": d0, "wiegand.d1": d1})
            self._editor.drop_entry_reader("osdp")
        else:
            raise ConfigError(f"no diagram has Wiegand on a {preset.board}: use `facelatch setup`")
        if self._editor.get("rules.mode") in (None, "face") and not self._before.rules.require_pin:
            self._editor.set("rules.mode", "face-or-card")

    def _pair_unless_keyed(self) -> None:
        if self._editor.get("osdp") and not KeyKeeper(self._home).path.exists():
            self._editor.set("osdp.pairing", True)

    def set_up_camera(self, rotation: int | None) -> None:
        """A door that is set up keeps its picture, since its people are enrolled with that."""
        if rotation is not None:
            self._editor.set("camera.rotation", rotation)
        config = self._editor.checked()
        if not (self._before.has_wires or config.bench or config.camera.picture):
            cameras = list(devices.connected_cameras().items())
            if len(cameras) == 1:
                self._editor.set("camera.picture", devices.try_camera(*cameras[0]))

    def check(self) -> None:
        """A fire input that is not wired reads as a fire, and would leave the door open."""
        inputs = self._editor.checked().inputs
        if not (inputs and inputs.fire) or inputs == self._before.inputs:
            return
        try:
            on_fire = read_inputs(inputs, gpio.claim)["fire"]
        except gpio.GpioError as error:
            if self._board:
                raise
            say(f"The fire input could not be tried: {error}")
            return
        if on_fire:
            raise ConfigError(
                "the fire input reads as a fire, so the door would stand unlocked: connect it, "
                f"or give --wiring {self._board or 'BOARD'} --without fire"
            )

    def limit_hub(self, may_unlock: bool | None) -> None:
        """Asks once. With nobody to ask, the answer is no."""
        if may_unlock is None and self._invitation and self._editor.get(UNLOCKING[0]) is None:
            if UNLOCKING[0] in self._unrestored:
                say("The hub was allowed to unlock the earlier board's door.")
            question = "May the hub unlock this door and hold it open, as from reception?"
            may_unlock = sys.stdin.isatty() and agreed(question)
        if may_unlock is not None:
            self._editor.update(dict.fromkeys(UNLOCKING, may_unlock))

    def save(self) -> None:
        if self._invitation:
            joining.join(self._home, self._invitation, self._editor.text)
            return
        self._home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._home.drafting(self._home.config) as draft:
            draft.write_text(self._editor.text, "utf-8")

    def report(self) -> None:
        config = ConfigEditor(self._home).checked()
        if self._in_fleet:
            say(f"This door has joined its hub as {config.door.id}. Delete its join file.")
        if config.bench:
            say("Its camera, lock and reader are simulated.")
        elif lock := config.lock:
            inputs = ", ".join(config.inputs.wired) if config.inputs else "none"
            say(f"Its relay is on line {lock.line} of {lock.chip}. Its inputs: {inputs}.")
        elif not config.osdp:
            say(f"It drives no lock. Once it is wired, give --wiring {self._board or 'BOARD'}.")
        if config.osdp and not KeyKeeper(self._home).path.exists():
            say("OSDP has no key on this board, and pairs on first contact. If the other end has")
            say("a key already, enter that in `facelatch setup`, or put it in install mode again.")
        if self._in_fleet and config.hub.allow_unlock:
            say(f"The hub may unlock this door{' and hold it open' * config.hub.allow_hold_open}.")
        elif self._in_fleet:
            say("The hub may not unlock this door, so the console has no Unlock button for it.")
            say("To allow that, run this again with --hub-unlock yes.")
        if others := [key for key in self._unrestored if key not in UNLOCKING]:
            say(f"The earlier board allowed the hub more, by {', '.join(others)}.")
            say(f"If this one should too, set that in {self._home.config}.")


def _adapter(reader: str) -> str:
    if reader.startswith("/"):
        if not Path(reader).exists():
            raise ConfigError(f"there is no {reader}: plug the adapter in")
        return reader
    if reader.lower() != "osdp":
        raise ConfigError(f"--reader takes wiegand, osdp or an adapter's path, and not {reader}")
    found = devices.serial_adapters()
    if len(found) != 1:
        raise ConfigError(
            f"give --reader the RS-485 adapter's path (found: {', '.join(found) or 'none'})"
        )
    return found[0]
