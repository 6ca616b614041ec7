"""Who may enter, what the door does about it, and the wires that it does it with.

| Rules | Job | Config section |
|---|---|---|
| `access`, `period`, `hours`, `cardset`, `keypad` | what is known of a person besides a face | |
| `cards` | card numbers and their formats | `[cards]` |
| `passback`, `tailgating` | who is inside, and who followed them | keys of `[rules]` |
| `rules`, `lockout` | whether this person may enter now, and if not, why | `[rules]` |
| `machine`, `schedule` | the door's state, pure, and its hold-open hours | timings of `[lock]` |
| `flags`, `lockdown` | what of that state outlives a restart | |
| `clock` | the time, and whether to believe it | `[clock]` |
| `strictness` | which of two values of a setting admits fewer | |

| Wires | Job | Config section |
|---|---|---|
| `lock`, `inputs`, `signals` | GPIO lines, claimed through `gpio` | each its own name |
| `readers`, `wiegand` | card readers and keypads | `[wiegand]` |
| `osdp` | the site's panel, or card readers | `[osdp]` |
| `presets` | the lines of the diagrams in `hw/` | |
"""
