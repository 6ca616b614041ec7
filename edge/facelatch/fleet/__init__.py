"""A door's side of a hub. `hub_client` runs these parts on one thread; the door never waits for it.

| Module | Job |
|---|---|
| `seal`, `packing` | envelopes, signed log entries and faces on the wire; the hub uses them too |
| `joining`, `membership` | `facelatch join`, and the keys that it leaves |
| `board_setup` | The wiring that the hub keeps for a replacement board |
| `gallery_sync` | reports out, pages in |
| `remote_commands` | commands and remote enrolment |
| `limits` | the hub's policy, as far as the door's config allows |
| `rollout`, `download`, `models` | fetching a model, and telling the recogniser to use it |
| `certificate` | renewing the door's TLS certificate |
| `door_control` | what all this needs of the daemon |
"""
