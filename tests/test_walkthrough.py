"""docs/walkthrough.md, typed into one shell. Each line that it shows must be in the answer."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from broker import free_port, program

PAGE = Path(__file__).parents[1] / "docs" / "walkthrough.md"
REPEATED = ("facelatch-hub status", "facelatch-hub people removals", "facelatch-hub events")


def steps():
    """Each command, with the lines shown beneath it."""
    typed = "".join(re.findall(r"```console\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    return [step.splitlines() for step in re.split(r"^\$ ", typed, flags=re.MULTILINE)[1:]]


def shows(answer, lines):
    """`…` stands for anything, and columns may be of any width."""
    answered = [" ".join(line.split()) for line in answer.splitlines()]
    patterns = [".*".join(re.escape(" ".join(p.split())) for p in s.split("…")) for s in lines]
    return all(any(re.fullmatch(pattern, line) for line in answered) for pattern in patterns)


@contextmanager
def shell(folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | {"PATH": path, "TZ": "UTC"},
        start_new_session=True,
    ) as bash:

        def run(command):
            print(f"{{ {command}\n}} </dev/null 2>&1; echo status=$?", file=bash.stdin, flush=True)
            answer = ""
            while not (line := bash.stdout.readline()).startswith("status="):
                assert line, answer
                answer += line
            print(f"$ {command}\n{answer}")
            assert line == "status=0\n"
            return answer

        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(bash.pid, signal.SIGKILL)


@pytest.mark.timeout(600)  # the first door on a machine compiles the recogniser
def test_the_walkthrough_goes_as_it_is_written(tmp_path):
    program("mosquitto")
    *work, [stop] = steps()
    assert len(work) > 20
    with shell(tmp_path) as run:
        for command, *shown in work:
            if command.startswith("facelatch-hub init"):  # the usual ports may be taken
                command += f" --port {free_port()} --web-port {free_port()}"
            if command.startswith(REPEATED):
                give_up_at = time.monotonic() + 400
                while not shows(run(command), shown):
                    assert time.monotonic() < give_up_at
                    time.sleep(1)  # each try takes processor time from the door
            else:
                assert shows(run(command), shown)

        for command in ("facelatch events --limit 1", "facelatch bench show"):
            told = datetime.fromisoformat(re.search(r"\d{4}-\S+ [\d:]{8}", run(command))[0])
            late = datetime.now().astimezone() - told.replace(tzinfo=ZoneInfo("Europe/Berlin"))
            assert abs(late) < timedelta(minutes=10), "a door tells the time in its hub's zone"

        run(stop)
        run("wait")
        assert "Traceback" not in run("cat hub.log door.log")
