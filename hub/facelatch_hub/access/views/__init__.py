"""The console's pages for access."""
