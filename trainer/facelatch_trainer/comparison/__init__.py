"""Methods side by side under a protocol: the work, the rates and the report."""
