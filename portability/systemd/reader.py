"""An OSDP card reader on a pseudo-terminal: `reader.py PORT`. It pairs on first contact."""

import sys
import time
from pathlib import Path

from facelatch.door import osdp
from facelatch.home import Home

home = Home(Path("/root/reader"))
home.folder.mkdir(exist_ok=True)
reader = osdp.open_reader(osdp.OsdpSettings(role="reader", port=sys.argv[1], pairing=True), home)
while True:
    reader.poll()
    time.sleep(0.02)
