"""The console's forms for access."""
