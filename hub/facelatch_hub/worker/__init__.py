"""The hub's threads. Any number of workers may share one database.

| Thread | Modules | Job |
|---|---|---|
| messages | `sync.gateway`, `desired_state`, `comparison`, `pages` | answers doors; it only reads |
| records | `sync.recorder`, `heartbeats`, `reconciliation`, `gaps` | stores what doors say |
| log | `sync.ingest` | stores log entries |
| monitor | `monitor` | raises and clears alerts |
| notifier | `alerts.notifier` | email and webhook |
| the others | `chores` | the slow work, in the web server's process |
"""
