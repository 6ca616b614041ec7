"""Reports: the same for the shell, the API, the console and the mail."""
