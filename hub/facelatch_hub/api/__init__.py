"""The REST API as a whole, and Prometheus metrics. Each subject has its own routes."""
