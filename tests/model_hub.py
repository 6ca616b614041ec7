"""A stand-in for the makers' download site, on loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from facelatch.networks import FILES


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def model_hub(folder, files):
    """Yields its address. `files` holds bytes by name; any other name is not found."""
    for file in FILES:
        if file.name in files:
            path = folder / file.repository / "resolve" / "main" / file.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[file.name])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
