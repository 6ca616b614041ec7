"""The REST API and Prometheus metrics: thin calls into `services`."""
