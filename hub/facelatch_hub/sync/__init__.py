"""The hub's side of MQTT, and the review of doors that differ from it."""
