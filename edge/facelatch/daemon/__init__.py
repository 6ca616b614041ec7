"""`facelatch run`. `service.serve` assembles these parts.

| Where | Module | Job |
|---|---|---|
| main thread | `loop` | pins and the state machine; waits for no disk, network or recogniser |
| thread | `controller` | verdicts and cards become decisions: journalled, then acted on |
| that thread | `pin_pad`, `passage` | the PIN before a grant, and who is inside after it |
| that thread | `look_offers` | enrolment by use, for which the child has `look_taker` |
| thread | `journal_writer` | door events reach the journal, which it keeps within its limits |
| thread | `supervisor` | keeps the child alive, and carries `ipc` to it |
| thread | `health` | retention, the journal's age limit, and faults that come and go |
| thread | `player` | plays captures, where they stand in for the camera |
| threads | `handler` | answers the local socket |
| thread | `door_control` | what the hub client, in `fleet`, may ask of the daemon |
| main thread, instead | `standby` | the ways out and an alarm, while the `files` are unusable |
| child process | `recognizer_process` | camera and recogniser, with `visit_detector` and `guided` |
"""
