"""The console's pages for accounts."""
