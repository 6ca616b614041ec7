"""Home Assistant's MQTT discovery. Every entity only reports: none has a command topic."""

import json
from collections.abc import Callable

from facelatch.link.session import Session
from facelatch.messages.base import topic
from facelatch.messages.status import Status

ALARMS = {
    "forced_open": ("Forced open", "problem"),
    "held_open": ("Held open", "problem"),
    "tamper": ("Tamper", "tamper"),
    "fire": ("Fire release", "safety"),
}

DECISION_TEMPLATE = (
    "{{ {'event_type': 'granted' if value_json.granted else "
    "'refused' if value_json.outcome == 'match' else value_json.outcome, "
    "'person': value_json.person, 'reason': value_json.reason, 'method': value_json.method} "
    "| tojson }}"
)


def introduce(
    session: Session, prefix: str, status: Status, answered: Callable[[bool], None]
) -> None:
    """Announce the door now, and again whenever Home Assistant comes back."""
    name = f"{prefix}/device/facelatch_{status.door}/config"
    payload = json.dumps(describe(status))

    def on_birth(word: bytes) -> None:
        if word == b"online":
            session.publish(name, payload, retain=True, answered=answered)

    session.subscribe(f"{prefix}/status", on_birth)
    session.publish(name, payload, retain=True, answered=answered)


def describe(status: Status) -> dict[str, object]:
    door = status.door
    return {
        "device": {
            "identifiers": [f"facelatch_{door}"],
            "name": f"Facelatch {door}",
            "model": "Facelatch door",
            "sw_version": status.software,
        },
        "origin": {"name": "facelatch", "sw_version": status.software},
        "availability": [
            {"topic": topic(door, "availability"), "value_template": "{{ value_json.state }}"}
        ],
        "components": {
            key: {"unique_id": f"facelatch_{door}_{key}", "state_topic": topic(door, "status")}
            | component
            for key, component in _components(status).items()
        },
    }


def _components(status: Status) -> dict[str, dict[str, object]]:
    health: dict[str, object] = {"entity_category": "diagnostic"}
    components: dict[str, dict[str, object]] = {
        "decision": {
            "platform": "event",
            "name": "Decision",
            "state_topic": topic(status.door, "decision"),
            "event_types": ["granted", "refused", "unknown", "spoof", "retry", "no_face"],
            "value_template": DECISION_TEMPLATE,
        },
        "mode": _sensor("Mode", "mode"),
        "problem": _flag("Any alarm", "problem", "value_json.alarms")
        | {
            "json_attributes_topic": topic(status.door, "status"),
            "json_attributes_template": "{{ value_json.alarms | tojson }}",
        },
        "camera": _flag("Camera", "problem", "value_json.camera == 'failed'") | health,
        "clock": _flag("Clock", "problem", "value_json.clock != 'trusted'") | health,
        "people": _sensor("People", "people") | health,
        "backlog": _sensor("Unsent events", "backlog") | health,
    }
    if status.lock != "none":
        components["lock"] = _flag("Lock", "lock", "value_json.lock == 'released'")
    if status.contact != "none":
        components["door"] = _flag("Door", "door", "value_json.contact == 'open'")
    for alarm, (name, device_class) in ALARMS.items():
        components[alarm] = _flag(name, device_class, f"'{alarm}' in value_json.alarms")
    return components


def _sensor(name: str, key: str) -> dict[str, object]:
    return {"platform": "sensor", "name": name, "value_template": f"{{{{ value_json.{key} }}}}"}


def _flag(name: str, device_class: str, condition: str) -> dict[str, object]:
    return {
        "platform": "binary_sensor",
        "name": name,
        "device_class": device_class,
        "value_template": f"{{{{ 'ON' if {condition} else 'OFF' }}}}",
    }
