"""`facelatch-hub serve`: the web server, the broker and a worker."""
