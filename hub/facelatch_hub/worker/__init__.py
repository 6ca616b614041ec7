"""The hub's side of MQTT, and its chores. Any number of workers may share one database.

| Thread | Modules | Job |
|---|---|---|
| messages | `gateway`, `wanted`, `comparison`, `pages` | answers reports; it only reads |
| records | `recorder`, `reports`, `audits`, `gaps` | stores what doors say; sends all else |
| log | `ingest` | stores log entries |
| monitor | `monitor` | raises and clears alerts |
| notifier | `notify` | email and webhook |
| the others | `chores` | the slow work of `services`, in the web server's process |
"""
