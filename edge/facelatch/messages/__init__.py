"""What travels over MQTT: pydantic models alone, for doors and their listeners to share."""
