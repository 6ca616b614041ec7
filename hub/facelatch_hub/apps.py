"""The hub as a Django application."""

from django.apps import AppConfig


class Hub(AppConfig):
    name = "facelatch_hub"
    label = "hub"
