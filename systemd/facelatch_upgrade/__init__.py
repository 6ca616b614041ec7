"""Trying a new release of a running service, and going back if it fails.

The installers call `begin`, put the new release in place, and call `finish`. Both run on the
Python of the **old** release, which is known to work. Only `door_news` runs on the new one's.
So this package uses only the standard library, and what every release of `facelatch` has.

| Module | Job |
|---|---|
| `plan`, `trial` | The steps, each of which may be done again after an interruption |
| `system` | systemd, and the files outside the home |
| `door`, `hub` | Whether each works, and putting its home back |
| `door_news`, `door_stores` | What a door stored on trial, and repeating that in its old stores |
"""
