"""Alerts, and carrying them to those who hear of them."""
