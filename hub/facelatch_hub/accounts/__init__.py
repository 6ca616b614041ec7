"""Accounts, tokens and the second factor."""
