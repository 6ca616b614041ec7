"""`install-hub.sh`, on a scratch root."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomli

from broker import program

FOLDER = Path(__file__).resolve().parents[2] / "systemd"
PROFILE = """\
abi <abi/3.0>,
profile mosquitto /usr/sbin/mosquitto {
  /etc/mosquitto/* r,
  include if exists <local/mosquitto>
}
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    (tmp_path / "root/etc/apparmor.d").mkdir(parents=True)
    if os.geteuid():  # fakeroot can become no other user
        (tmp_path / "root/etc/passwd").write_text("facelatch-hub:x:0:0::/:/bin/false\n")
        (tmp_path / "root/etc/group").write_text("facelatch-hub:x:0:\n")
    return tmp_path / "root"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def install(root, *words):
    program("systemd-sysusers")
    as_root = [] if os.geteuid() == 0 else [program("fakeroot")]
    return run(
        *as_root, FOLDER / "install-hub.sh", "--root", root, "--environment", sys.prefix, *words
    )


def test_one_command_makes_a_hub_after_an_interrupted_one_and_a_second_keeps_it(root):
    home, profiles = root / "var/lib/facelatch-hub", root / "etc/apparmor.d"
    (profiles / "mosquitto").write_text(PROFILE)
    (profiles / "local").mkdir()
    (profiles / "local/mosquitto").write_text("/srv/theirs r,")
    assert "time zone" in install(root, "--host", "hub.example", "--timezone", "Berlin").stderr
    (home / "hub.key").write_text("as a killed `init` leaves it")
    (root / "etc/localtime").symlink_to("/usr/share/zoneinfo/Europe/Berlin")

    done = install(root, "--host", "hub.example")
    assert done.returncode == 0, done.stderr
    assert "https://hub.example:8480/welcome/" in done.stdout and "SHA-256" in done.stdout
    config = tomli.loads((home / "hub.toml").read_text())
    assert (config["timezone"], config["web"]["own_certificate"]) == ("Europe/Berlin", True)
    files = [home, *home.rglob("*")]
    assert {(path.stat().st_uid, path.stat().st_mode & 0o077) for path in files} == {
        (home.stat().st_uid, 0)
    }
    secrets = [(home / name).read_text() for name in ("hub.key", "backup.passphrase")]
    assert secrets[1].strip() not in done.stdout
    timer = root / "etc/systemd/system/timers.target.wants/facelatch-hub-backup.timer"
    timer.unlink()  # switched off

    again = install(root)
    assert again.returncode == 0 and "welcome" not in again.stdout and not timer.is_symlink()
    assert [(home / name).read_text() for name in ("hub.key", "backup.passphrase")] == secrets

    parser = program("apparmor_parser"), "-QK", "--base", profiles, "-I", "/etc/apparmor.d"
    assert run(*parser, profiles / "mosquitto").returncode == 0
    rules = run(*parser, "--preprocess", profiles / "mosquitto").stdout
    assert "/srv/theirs r," in rules and rules.count("/authority.pem r,") == 1
    named = [
        Path(line.split()[1]).relative_to(root)
        for line in (home / "mosquitto/mosquitto.conf").read_text().splitlines()
        if line.split()[0].endswith("file")
    ]
    assert named and all(f"/{p} r," in rules or f"/{p.parent}/* r," in rules for p in named)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give --host"),
        ("--host", "--host needs a name"),
        ("--host https://hub.example", "--host needs a name"),
        ("--host hub.example --web-port 443", "from 1024"),
        ("--restore absent", "a path that exists"),
        ("--hots hub.example", "unknown option"),
    ],
)
def test_bad_input_is_named_before_anything_is_installed(root, words, cause):
    done = install(root, *words.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and cause in done.stderr
    assert not (root / "etc/systemd").exists()


def test_keys_that_the_installer_did_not_make_are_never_cleared_away(root):
    (home := root / "var/lib/facelatch-hub").mkdir(parents=True)
    (home / "hub.key").write_text("of a hub whose hub.toml is lost")
    for _ in range(2):
        assert install(root, "--host", "hub.example").returncode == 2
    assert (home / "hub.key").read_text() == "of a hub whose hub.toml is lost"


@pytest.mark.parametrize("name", ["facelatch-hub-backup.service", "facelatch-hub-backup.timer"])
def test_the_backups_units_verify(tmp_path, name):
    for unit in FOLDER.glob("facelatch-hub-backup.*"):
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/facelatch-hub", sys.prefix)
        )
    verdict = run(program("systemd-analyze"), "verify", "--recursive-errors=no", tmp_path / name)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_the_backup_is_as_confined_as_the_hub():
    unit = FOLDER / "facelatch-hub-backup.service"
    verdict = run(program("systemd-analyze"), "security", "--offline=true", "--threshold=20", unit)
    assert verdict.returncode == 0, verdict.stdout
