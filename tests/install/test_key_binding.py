"""Keys that are bound to a board. The TPM is swtpm, and a Raspberry Pi's tool is a stand-in."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from facelatch import board, key_wrap, storage
from facelatch.cli.main import main
from facelatch.config import open_home
from facelatch.doctor.keys import check_keys
from facelatch.door.lockdown import in_lockdown
from facelatch.door.osdp.key import KeyKeeper
from facelatch.fleet import joining
from facelatch.fleet.certificate import Renewer
from facelatch.fleet.membership import Membership
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.link.session import tls_context
from waiting import eventually

SAMPLES = Path(__file__).parents[1] / "formats/samples"
INSTALLER = Path(__file__).parents[2] / "systemd/install.sh"

# The real tool, with swtpm in place of the device.
TPM_TOOL = """#!/bin/sh
shift
cd {state} && exec {tool} --tcti=swtpm:path=tpm "$@"
"""
OTP_TOOL = """#!/bin/sh
if [ $# = 0 ]; then cat {fuses}; else echo "$3" >{fuses}; fi
"""


class Boards:
    """The board that the card is in. Nothing of this machine's own is read."""

    def __init__(self, folder, monkeypatch):
        self._folder, self._tpm = folder, None
        self.tools, self.fuses = folder / "tools", folder / "fuses"
        monkeypatch.setattr(key_wrap, "SECRETS", folder / "run")
        monkeypatch.setattr(board, "TPM", folder / "tpmrm0")
        monkeypatch.setattr(board, "SERIAL_FILES", (folder / "serial",))
        monkeypatch.setattr(board, "OTP_TOOL", str(self.tools / "otp"))
        monkeypatch.setitem(board._SCRYPT, "n", 16)
        monkeypatch.setenv("PATH", f"{self.tools}:{os.environ['PATH']}")

    def boot(self, *, tpm=None, otp=None, serial=None):
        self.close()
        for folder in (self.tools, key_wrap.SECRETS):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for file in (board.TPM, *board.SERIAL_FILES):
            file.unlink(missing_ok=True)
        if serial:
            board.SERIAL_FILES[0].write_text(f"{serial}\0")
        if otp is not None:
            self.fuses.write_text(f"{otp:064x}\n")
            self._tool("otp", OTP_TOOL.format(fuses=self.fuses))
        if tpm:
            self._start_tpm(self._folder / tpm)
        board.publish()

    def _start_tpm(self, state):
        if not (shutil.which("swtpm") and shutil.which("tpm2_hmac")):
            pytest.skip("swtpm or tpm2-tools is missing")
        state.mkdir(exist_ok=True)
        for stale in state.glob("tpm*"):
            if stale.is_socket():
                stale.unlink()
        words = (
            "swtpm socket --tpm2 --tpmstate dir=. --flags not-need-init,startup-clear "
            "--server type=unixio,path=tpm --ctrl type=unixio,path=tpm.ctrl"
        )
        self._tpm = subprocess.Popen(words.split(), cwd=state)
        eventually(lambda: (state / "tpm").exists() and (state / "tpm.ctrl").exists())
        for name in ("tpm2_createprimary", "tpm2_hmac"):
            self._tool(name, TPM_TOOL.format(state=state, tool=shutil.which(name)))
        board.TPM.touch()

    def _tool(self, name, text):
        (self.tools / name).write_text(text)
        (self.tools / name).chmod(0o755)

    def close(self):
        """As in a power cut."""
        if self._tpm:
            self._tpm.kill()
            self._tpm.wait()


@pytest.fixture
def boards(tmp_path, monkeypatch):
    with closing(Boards(tmp_path, monkeypatch)) as boards:
        yield boards


@pytest.fixture
def home(tmp_path):
    """A joined door in lockdown, as the first release stored it."""
    return Home(shutil.copytree(SAMPLES / "door", tmp_path / "door"))


@pytest.fixture
def facelatch(home, capfd, monkeypatch):
    def run(*words, status=0):
        monkeypatch.setenv("FACELATCH_HOME", str(home.folder))
        monkeypatch.setattr(sys, "argv", ["facelatch", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        said = "".join(capfd.readouterr())
        assert ending.value.code == status, said
        return said

    return run


def held(home):
    """Everything that the keys open."""
    assert tls_context(open_home(home.folder)[1].mqtt)
    with closing(Gallery.open(home)) as gallery, closing(Journal.open(home, "front")) as journal:
        people = [(each, gallery.enrolment(each.id)) for each in gallery.people()]
        entries = journal.after(0, 100)
    assert people and entries
    osdp = KeyKeeper(home).load(pairing=False)
    return people, entries, Membership.read(home), osdp, Renewer(home).until


def checked(home):
    return check_keys(*open_home(home.folder))


@pytest.mark.parametrize(
    ("binding", "ours", "theirs", "state"),
    [
        ("tpm", {"tpm": "one", "otp": 7, "serial": "1a"}, {"tpm": "two"}, "ok"),
        ("otp", {"otp": 7, "serial": "1a"}, {"otp": 8}, "ok"),
        ("serial", {"otp": 0, "serial": "1a"}, {"serial": "1b"}, "warning"),
    ],
)
def test_a_stored_door_is_bound_whole_and_opens_on_its_own_board_alone(
    boards, home, facelatch, binding, ours, theirs, state
):
    boards.boot(**ours)
    before, old_key = held(home), home.key_file.read_text()
    assert "facelatch key bind" in checked(home).fix
    facelatch("key", "status", status=1)
    facelatch("key", "bind")
    assert (home.binding, checked(home).state) == (binding, state)
    card = b"".join(file.read_bytes() for file in home.folder.iterdir())
    for secret in (home.key(), before[3].key, "PRIVATE KEY"):
        assert secret.encode() not in card

    for other in (ours | theirs, {}):
        boards.boot(**other)
        assert "key reset" in facelatch("people", "list", status=2)
        assert checked(home).state == "failed"
        facelatch("key", "bind", status=2)

    boards.boot(**ours)
    facelatch("key", "status")
    assert held(home) == before
    home.key_file.write_text(old_key)  # as dug out of the flash memory
    assert "the key is wrong" in facelatch("people", "list", status=2)


def test_a_binding_that_is_cut_short_anywhere_loses_nothing(boards, home, facelatch, monkeypatch):
    def counted(step):
        def run(*given):
            steps.append(step)
            if len(steps) == cut:
                raise OSError("the power is cut")
            return step(*given)

        return run

    boards.boot(otp=7)
    before = held(home)
    for cut in range(1, 20):
        steps = []
        with monkeypatch.context() as patch:
            patch.setattr(Home, "write_secret", counted(Home.write_secret))
            patch.setattr("facelatch.control.key_binding.rekey", counted(storage.rekey))
            try:
                facelatch("key", "bind", status=2)
            except AssertionError:
                break
        assert held(home) == before, cut
        facelatch("key", "bind")
        assert checked(home).state == "ok"
        facelatch("key", "unbind")
    assert cut > 7 and held(home) == before


def test_an_unbound_card_moves_to_another_board(boards, home, facelatch):
    boards.boot(serial="1a")
    before = held(home)
    facelatch("key", "bind")
    assert "on its memory card" in facelatch("key", "unbind")
    boards.boot(serial="1b")
    assert held(home) == before


def test_a_dead_board_s_card_is_used_again_from_a_backup_or_the_hub(
    boards, home, facelatch, monkeypatch
):
    boards.boot(otp=7)
    facelatch("key", "bind")
    assert "nothing to reset" in facelatch("key", "reset", "--yes", status=2)
    boards.boot(otp=8)
    facelatch("key", "reset", "--yes")
    monkeypatch.setenv("FACELATCH_PASSPHRASE", "the samples' passphrase")
    assert "Imported 1 person" in facelatch("people", "import", SAMPLES / "people.backup")
    monkeypatch.setattr(joining, "refuse_expired", lambda _: None)
    facelatch("commission", "--join", SAMPLES / "invitation.json", "--wiring", "none")
    assert tls_context(open_home(home.folder)[1].mqtt) and Membership.read(home)
    assert in_lockdown(home) and checked(home).state == "ok"


def test_the_one_time_memory_is_written_only_when_asked_and_needed(boards, home, facelatch):
    for needless in ({"otp": 7}, {"otp": 0, "tpm": "one"}):
        boards.boot(**needless)
        facelatch("key", "write-otp", "--yes")
        assert int(boards.fuses.read_text(), 16) == needless["otp"]
    boards.boot(otp=0, serial="1a")
    assert "Nothing was written" in facelatch("key", "write-otp")
    assert board.otp_is_blank() and "serial number" in facelatch("key", "bind")
    before = held(home)
    facelatch("key", "write-otp", "--yes")
    assert "one-time-programmable" in facelatch("key", "bind") and held(home) == before


def test_a_tool_that_fails_leaves_the_next_best_secret(boards):
    boards.boot(otp=7, serial="1a")
    (key_wrap.SECRETS / "otp").unlink()
    boards.fuses.write_text("80000001\n")
    board.publish()
    assert key_wrap.best_binding() == "serial" and not board.otp_is_blank()


def test_the_secret_of_a_board_never_changes_with_a_release(tmp_path, monkeypatch):
    monkeypatch.setattr(key_wrap, "SECRETS", tmp_path)
    for name, raw in (("read_tpm", None), ("read_otp", None), ("read_serial", b"1a")):
        monkeypatch.setattr(board, name, lambda raw=raw: raw)
    board.publish()
    bound = (SAMPLES / "bound.key").read_text()
    assert key_wrap.unwrap(bound, tmp_path) == (SAMPLES / "door/storage.key").read_text()


@pytest.mark.parametrize(
    ("status", "answer", "expected"),
    [
        (0, "", ""),
        (2, "", ""),
        (1, "", "key write-otp,stop,key bind,start,"),
        (1, "no", "stop,key bind,start,"),
        (1, "yes", "key write-otp --yes,stop,key bind,start,"),
    ],
)
def test_the_installer_stops_the_door_only_to_bind_it(status, answer, expected):
    script = f"""source "$1"; root='' write_otp={answer}
        in_service() {{ :; }}
        systemctl() {{ [[ $2 == facelatch-board.service ]] || printf '%s,' "$1"; }}
        facelatch() {{ [[ $2 != status ]] || return {status}; printf '%s,' "$*"; }}
        bind_keys"""
    done = subprocess.run(["bash", "-c", script, "-", INSTALLER], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, expected)
