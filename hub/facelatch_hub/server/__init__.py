"""`facelatch-hub serve`: the web server, the broker and a worker, in one process."""
