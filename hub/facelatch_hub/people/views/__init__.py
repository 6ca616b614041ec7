"""The console's pages for people."""
