"""The journal on disk, and the MQTT link that empties it."""
