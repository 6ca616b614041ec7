"""A door's side of a hub. `hub_client` runs these parts on one thread; the door never waits for it.

| Module | Job |
|---|---|
| `seal`, `packing` | envelopes, signed log entries and faces on the wire; the hub uses them too |
| `joining`, `membership` | `facelatch join`, and the keys that it leaves |
| `gallery_sync` | reports out, pages in |
| `remote_commands` | commands and remote enrolment |
| `limits` | the hub's settings, as far as the door's config allows |
| `rollout`, `models` | fetching a model, and switching to it |
| `certificate` | renewing the door's TLS certificate |
| `door_control`, `fakes` | what all this needs of the daemon, and a stand-in for it |
"""
