"""`facelatch run`. `service.serve` assembles these parts.

| Where | Module | Job |
|---|---|---|
| main thread | `loop` | pins and the state machine; waits for no disk, network or recogniser |
| thread | `gatekeeper` | verdicts and cards become decisions: journalled, then acted on |
| thread | `scribe` | door events reach the journal, which it keeps within its limits |
| thread | `supervisor` | keeps the child alive, and carries `errands` to it |
| thread | `caretaker` | retention, the journal's age limit, and faults that come and go |
| thread | `player` | plays captures, where they stand in for the camera |
| threads | `operator` | answers the local socket |
| thread | `delegate` | what the hub's liaison, in `fleet`, may ask of the daemon |
| main thread, instead | `standby` | the ways out and an alarm, while the `files` are unusable |
| child process | `watcher` | camera and recogniser, with `doorway` and `guided` |
"""
