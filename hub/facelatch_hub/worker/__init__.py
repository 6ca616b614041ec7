"""The hub's side of MQTT, and its chores. Any number of workers may share one database.

| Thread | Modules | Job |
|---|---|---|
| messages | `gateway`, `reports`, `audits`, `pages`, `gaps` | hears doors, and sends what is due |
| log | `ingest` | stores log entries |
| monitor | `monitor` | raises and clears alerts |
| notifier | `notify` | email and webhook |
| the others | `jobs` | the slow work of `services` |
"""
