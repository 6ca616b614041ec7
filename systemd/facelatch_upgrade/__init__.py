"""Trying a new release of a running service, and going back if it fails.

The installers call `begin`, put the new release in place, and call `finish`. Both run on the
Python of the **old** release, which is known to work, and which alone can say what it is able to
read. So this package uses only the standard library, and what every release of `facelatch` has.

| Module | Job |
|---|---|
| `plan`, `trial` | The steps, each of which may be done again after an interruption |
| `system` | systemd, and the files outside the home |
| `door`, `hub` | Whether each works, and putting its home back |
| `door_stores` | Carrying what a door stored on trial into the formats of its old release |
"""
