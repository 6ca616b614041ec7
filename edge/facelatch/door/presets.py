"""The wiring of the diagrams in `hw/`, as keys of the config."""

from dataclasses import dataclass

from facelatch.door.gpio import Level

ACTIVE_LEVELS: dict[str, Level] = {
    "contact": "high",
    "exit": "low",
    "tamper": "high",
    "fire": "high",
    "bell": "low",
}
SIGNALS = ("green", "red", "buzzer")
PARTS = (*ACTIVE_LEVELS, *SIGNALS)


@dataclass(frozen=True)
class Preset:
    board: str
    chip: str
    relay: int
    lines: dict[str, int]  # of those `PARTS` that its diagram has
    wiegand: tuple[int, int] | None = None

    def keys_without(self, unwired: set[str]) -> dict[str, object]:
        """None removes a key, or a whole section."""
        wired = {part: line for part, line in self.lines.items() if part not in unwired}
        keys: dict[str, object] = {
            "lock.chip": self.chip,
            "lock.line": self.relay,
            "lock.release_level": "high",
            "inputs.chip": self.chip,
            "signals.chip": self.chip,
            "signals.on_level": "high",
        }
        for part, level in ACTIVE_LEVELS.items():
            if part in wired:
                keys |= {f"inputs.{part}.line": wired[part], f"inputs.{part}.active_level": level}
            else:
                keys[f"inputs.{part}"] = None
        keys |= {f"signals.{part}": wired.get(part) for part in SIGNALS}
        for section, parts in (("inputs", ACTIVE_LEVELS), ("signals", SIGNALS)):
            if wired.keys().isdisjoint(parts):
                keys[section] = None
        return keys


_PI = dict(zip(PARTS, (5, 6, 4, 26, 25, 12, 13, 19), strict=True))
_JETSON = {"contact": 105, "exit": 106, "tamper": 144, "fire": 124}
_JETSON |= {"green": 41, "red": 43, "buzzer": 53}

PRESETS = {
    "pi4": Preset("Raspberry Pi 4", "pinctrl-bcm2711", 22, _PI, (23, 24)),
    "pi5": Preset("Raspberry Pi 5", "pinctrl-rp1", 22, _PI, (23, 24)),
    "jetson": Preset("Jetson Orin Nano", "tegra234-gpio", 85, _JETSON),
}
