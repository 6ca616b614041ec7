"""The console's pages for imports."""
