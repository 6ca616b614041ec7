"""The console's pages for doors."""
