"""Who may enter, what the door does about it, and the wires that it does it with.

| Module | Job | Config section |
|---|---|---|
| `access`, `hours`, `cardset`, `keypad` | what is known of a person besides their face | |
| `cards` | card numbers and their formats | `[cards]` |
| `passback`, `tailgating` | who is inside, and who followed them | keys of `[rules]` |
| `rules` | whether this person may enter now, and if not, why | `[rules]` |
| `machine` | the door's state, pure | timing keys of `[lock]` |
| `lockdown` | the one piece of that state that outlives a restart | |
| `clock` | the time, and whether to believe it | `[clock]` |
| `lock`, `inputs`, `signals` | GPIO lines, claimed through `gpio` | each its own name |
| `readers`, `wiegand` | card readers and keypads | `[wiegand]` |
| `osdp` | the site's panel, or card readers | `[osdp]` |
"""
