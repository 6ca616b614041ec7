"""Backup, restore, and upgrading the database."""
