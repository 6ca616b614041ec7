"""The event log, the audit trail, and who is inside."""
