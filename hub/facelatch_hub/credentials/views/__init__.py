"""The console's pages for credentials."""
