"""The hub's parts, started in order and stopped in reverse."""

import logging
import sys
import threading
from contextlib import ExitStack

from facelatch_hub.boot import current
from facelatch_hub.doors import broker_files
from facelatch_hub.server.mosquitto import Mosquitto
from facelatch_hub.server.web_process import WebProcess, web_and_chores
from facelatch_hub.worker.jobs import working
from facelatch_hub.worker.threads import on_threads, repeat

log = logging.getLogger(__name__)

TEND_S = 0.5
# After each message that it sends, the gateway may wait this long for a thread that computes, such
# as the recorder. A lockdown of 1,000 doors can meet that wait 1,000 times, and Python's is 5 ms.
THREAD_SWITCH_S = 0.0001


def serve(
    stopping: threading.Event, *, web: bool = True, broker: bool = True, one_process: bool = False
) -> None:
    """Run on this thread until `stopping` is set."""
    config = current().config
    sys.setswitchinterval(THREAD_SWITCH_S)
    broker_files.refresh()
    with current().home.in_use(), ExitStack() as later:
        mosquitto = Mosquitto() if broker and config.broker.managed else None
        if one_process:
            later.enter_context(web_and_chores(web=web))
        else:
            process = later.enter_context(WebProcess(web=web))
            later.enter_context(on_threads({"web": (process.tend, TEND_S)}))
        if mosquitto:
            later.callback(mosquitto.stop)
            mosquitto.start()
            log.info("doors connect to %s", config.broker.url)
        later.enter_context(working())
        if mosquitto:
            repeat("mosquitto", mosquitto.tend, TEND_S, stopping)
        stopping.wait()
