"""The bench as a newcomer meets it, and the real door that accepts none of it."""

import subprocess
import sys
from pathlib import Path

import pytest

from facelatch.demo import SAMPLES
from running_door import WIRING
from waiting import eventually


def test_the_manuals_rehearsal(home, facelatch, later):
    def bench(*words):
        return facelatch("bench", *words).out

    assert "no bench is running" in facelatch("bench", "show", ok=False).complaint
    home.config.write_text('[rules]\ntimezone = "Europe/Berlin"\n')
    command = [Path(sys.executable).with_name("facelatch"), "bench", "run", "--samples", "--paused"]
    running = later.enter_context(
        subprocess.Popen(
            [*command, "--start", "2031-03-03 08:00"], stderr=subprocess.PIPE, text=True
        )
    )
    later.callback(running.terminate)
    assert any("started" in line for line in running.stderr)
    eventually(home.socket.exists)

    assert "granted: member-1" in bench("face", "member-1")
    assert "Lock released" in bench("show")
    bench("clock", "1m")
    assert "Lock locked, door closed" in bench("show")
    assert "unknown" in bench("face", SAMPLES / "visits" / "stranger")
    assert "granted (card): member-2" in bench("card", "021,00002")
    bench("clock", "1m")
    assert "ALARM forced_open" in bench("open")
    assert "ALARM" not in bench("close")
    assert "released" in bench("exit") and "doorbell" in bench("bell")

    facelatch("people", "set", "member-2", "--hours", "mon-fri 07:00-19:00")
    assert "Mon 2031-03-03 19:00" in bench("clock", "2031-03-03 19:00")
    assert "outside the permitted hours" in bench("card", "21:2")
    assert "going out: member-2" in bench("card", "21:2", "--out")
    assert facelatch("bench", "show", "--json").lines[0]["cue"] == "granted"

    for words, why in [
        (["card", "999:70000"], "does not fit"),
        (["pin", "12ab"], "keypad"),
        (["face", "nobody"], "nobody"),
        (["clock", "2030-01-01"], "only goes forward"),
        (["clock", "soon"], "not a time"),
        (["clock", "99999d"], "less than"),
        (["run"], "already running"),
    ]:
        assert why in facelatch("bench", *words, ok=False).complaint
    running.terminate()
    assert running.wait(60) == 0


@pytest.mark.parametrize(
    "words", [["card", "1:1"], ["exit"], ["face", "member-1"], ["clock", "1h"]]
)
def test_a_real_door_takes_no_simulated_input(start, facelatch, words):
    door = start()
    assert "this is a real door" in facelatch("bench", *words, ok=False).complaint
    assert door.relay == [False] and door.decisions() == []


def test_a_home_is_a_benchs_or_a_real_doors_and_never_both(home, refusal, facelatch):
    home.config.write_text(WIRING)
    assert "real pins" in refusal("bench", "run", "--samples")
    home.config.write_text(f"{WIRING}[bench]")
    assert "real pins" in refusal("run")
    home.config.write_text("[bench]")
    assert "a bench's home" in refusal("setup")
    assert "bench run" in facelatch("run", ok=False).complaint
