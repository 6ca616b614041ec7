"""How a command changes a home: through the running daemon, or else under the home's lock."""
