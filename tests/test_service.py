"""The unit, the udev rules and the installer, which only ever runs on a scratch root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from facelatch.config import RecognitionSettings
from facelatch.control.installed_networks import InstalledNetworks
from facelatch.daemon.loop import BEAT_S
from facelatch.doctor.host import GPU_DROP_IN, check_gpu
from facelatch.doctor.keys import check_swap
from facelatch.home import SERVICE_HOME
from facelatch.networks import Networks
from model_hub import model_hub

FOLDER = Path(__file__).resolve().parents[1] / "systemd"
UNIT = FOLDER / "facelatch.service"


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is missing")
    return subprocess.run(command, capture_output=True, text=True)


def install(root, environment=sys.prefix, *more):
    if not shutil.which("systemd-sysusers"):
        pytest.skip("systemd-sysusers is missing")
    as_root = [] if os.geteuid() == 0 else ["fakeroot"]
    script = FOLDER / "install.sh"
    return run(*as_root, script, "--root", root, "--environment", environment, *more)


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    """With a ready-made environment, the installer then downloads nothing."""
    monkeypatch.delenv("HF_ENDPOINT")


def setting(name):
    (line,) = [line for line in UNIT.read_text().splitlines() if line.startswith(f"{name}=")]
    return line.partition("=")[2]


def test_a_usb_serial_port_goes_to_a_group_of_the_service_whatever_earlier_rules_say():
    rules = (FOLDER / "99-facelatch.rules").read_text().splitlines()
    [rule] = [line for line in rules if line.startswith('SUBSYSTEM=="tty"')]
    assert "ttyUSB" in rule and "ttyACM" in rule
    assert f'GROUP:="{setting("SupplementaryGroups")}"' in rule


def test_the_installed_unit_verifies_and_starts_at_boot(tmp_path):
    assert "facelatch setup" in install(tmp_path).stdout
    assert (tmp_path / "etc/systemd/system/multi-user.target.wants" / UNIT.name).is_symlink()
    assert "\nfacelatch:" in "\n" + (tmp_path / "etc/passwd").read_text()
    assert (tmp_path / SERVICE_HOME.relative_to("/")).stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "usr/local/bin/facelatch").samefile(Path(sys.prefix, "bin/facelatch"))

    moved = tmp_path / UNIT.name  # so that ExecStart is looked for where we installed it
    moved.write_text(UNIT.read_text().replace("ExecStart=", f"ExecStart={tmp_path}"))
    verdict = run("systemd-analyze", "verify", "--recursive-errors=no", moved)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


@pytest.mark.parametrize("source", ["mirror", "empty mirror", "folder"])
def test_the_installer_tries_for_the_networks(tmp_path, networks_folder, monkeypatch, source):
    files = Networks.read(networks_folder).files if source == "mirror" else {}
    (root := tmp_path / "root").mkdir()
    with model_hub(tmp_path / "site", files) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        done = install(root, sys.prefix, *["--networks", networks_folder] * (source == "folder"))
    home = root / SERVICE_HOME.relative_to("/")
    lacking = InstalledNetworks(home).read() is None
    assert done.returncode == 0 and "Facelatch is installed" in done.stdout
    assert lacking == ("networks install" in done.stdout) == (source == "empty mirror")
    assert {path.stat().st_uid for path in home.rglob("*")} <= {home.stat().st_uid}


@pytest.mark.parametrize("unit", [UNIT, FOLDER / "facelatch-board.service"], ids=["door", "board"])
def test_a_units_exposure_is_three_or_less(unit):
    verdict = run("systemd-analyze", "security", "--offline=true", "--threshold=30", unit)
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_the_unit_agrees_with_the_daemon_and_never_stops_restarting_it():
    assert (setting("Type"), setting("Restart")) == ("notify", "always")
    assert setting("StartLimitIntervalSec") == "0"
    assert float(setting("WatchdogSec")) >= 3 * BEAT_S
    assert f"FACELATCH_HOME={SERVICE_HOME} " in setting("Environment")


def test_an_upgrade_keeps_the_home_and_a_failed_one_changes_nothing(tmp_path):
    root, broken = tmp_path / "scratch root", tmp_path / "broken"
    root.mkdir()
    broken.mkdir()
    install(root)
    config = root / "var/lib/facelatch/config.toml"
    config.write_text("# ours")
    assert "upgraded" in install(root).stdout
    failure = install(root, broken)
    assert failure.returncode == 2 and "cannot load" in failure.stderr
    assert (root / "opt/facelatch/current").samefile(sys.prefix)
    assert config.read_text() == "# ours"


def test_one_command_sets_a_door_up_and_a_second_run_keeps_the_way_back(tmp_path):
    (root := tmp_path / "root").mkdir()
    (earlier := tmp_path / "earlier").mkdir()
    (earlier / "bin").symlink_to(Path(sys.prefix, "bin"))
    (earlier / "lib").symlink_to(Path(sys.prefix, "lib"))
    shutil.copy(Path(sys.prefix, "pyvenv.cfg"), earlier)
    install(root, earlier)
    for _ in range(2):
        done = install(root, sys.prefix, "--wiring", "bench", "--hub-unlock", "no")
        assert done.returncode == 0 and "simulated" in done.stdout, done.stderr
    assert (root / "opt/facelatch/previous").samefile(earlier)
    assert "bench run" in (root / "etc/systemd/system/facelatch.service.d/bench.conf").read_text()
    home = root / SERVICE_HOME.relative_to("/")
    assert (home / "config.toml").stat().st_uid == home.stat().st_uid


@pytest.mark.parametrize(
    "words", ["--wiring pi3", "--join absent", "--hub-unlock", "--rotation 45"]
)
def test_a_bad_option_is_named_before_anything_is_built(tmp_path, words):
    done = install(tmp_path, sys.prefix, *words.split())
    assert done.returncode == 2 and f"{words.split()[0]} needs" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_scripts_pass_shellcheck():
    scripts = [*FOLDER.glob("*.sh"), FOLDER.parent / "portability/systemd.sh"]
    verdict = run("shellcheck", "--external-sources", f"--source-path={FOLDER.parent}", *scripts)
    assert verdict.returncode == 0, verdict.stdout


@pytest.mark.parametrize(
    ("machine", "glibc", "python"),
    [
        ("aarch64", "2.41", "3.12"),  # Raspberry Pi OS Trixie
        ("aarch64", "2.36", "3.10"),  # Bookworm
        ("aarch64", "2.35", "3.10"),  # JetPack 6
        ("aarch64", "2.31", ""),
        ("32-bit", "2.41", ""),
    ],
)
def test_the_installer_brings_a_python_that_has_a_realsense_wheel(machine, glibc, python):
    script = 'source "$1"; python_for "$2" "$3"'
    answer = run("bash", "-c", script, "-", FOLDER / "install.sh", machine, glibc)
    assert (answer.stdout.strip(), answer.returncode) == (python, 0 if python else 2)
    if python:
        wheel = f"cp{python.replace('.', '')}"
        lines = (FOLDER.parent / "uv.lock").read_text().splitlines()
        assert any("/pyrealsense2-" in s and wheel in s and machine in s for s in lines)


def test_our_watchdog_setting_outranks_that_of_raspberry_pi_os(tmp_path):
    vendor = tmp_path / "usr/lib/systemd/system.conf.d/40-rpi-enable-watchdog.conf"
    vendor.parent.mkdir(parents=True)
    vendor.write_text("[Manager]\nRuntimeWatchdogSec=1m\n")
    install(tmp_path)
    merged = run("systemd-analyze", f"--root={tmp_path}", "cat-config", "systemd/system.conf")
    set_to = [line for line in merged.stdout.splitlines() if line.startswith("RuntimeWatchdogSec")]
    assert set_to == ["RuntimeWatchdogSec=1m", "RuntimeWatchdogSec=15"], merged.stderr


def test_both_ways_in_which_raspberry_pi_os_swaps_to_its_card_are_switched_off(tmp_path):
    (systemd := tmp_path / "usr/lib/systemd/system-generators").mkdir(parents=True)
    (systemd / "rpi-swap-generator").touch()
    (units := systemd.with_name("system")).mkdir()
    (units / "dphys-swapfile.service").write_text("[Install]\nWantedBy=multi-user.target\n")
    systemctl = "systemctl", f"--root={tmp_path}"
    assert run(*systemctl, "enable", "dphys-swapfile").returncode == 0
    assert "no longer swaps" in install(tmp_path).stdout
    assert run(*systemctl, "is-enabled", "dphys-swapfile").stdout == "disabled\n"
    (drop_in,) = (tmp_path / "etc/rpi/swap.conf.d").iterdir()
    assert drop_in.read_text().endswith("[Main]\nMechanism=zram\n")
    assert "swap" not in install(tmp_path).stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("swap", "backing", "warned"),
    [
        ("", None, False),
        ("/dev/zram0", None, False),
        ("/dev/zram0", "none", False),
        ("/dev/zram0", "/dev/loop0", True),
        ("/var/swap", None, True),
    ],
)
def test_the_doctor_warns_of_swap_that_reaches_a_disk(tmp_path, swap, backing, warned):
    for folder in ("proc", "sys/block/zram0"):
        (tmp_path / folder).mkdir(parents=True)
    row = f"{swap} partition 2097148 0 100\n" if swap else ""
    (tmp_path / "proc/swaps").write_text(f"Filename Type Size Used Priority\n{row}")
    if backing:
        (tmp_path / "sys/block/zram0/backing_dev").write_text(f"{backing}\n")
    result = check_swap(tmp_path)
    assert (result and result.found.split()[0]) == (swap if warned else None)


@pytest.mark.parametrize("present", [True, False])
def test_hwclock_is_installed_only_where_it_is_missing(present):
    script = 'source "$1"; install_packages() { echo "$@"; }; PATH=; '
    script += "hwclock() { :; }; " * present
    answer = run("bash", "-c", script + "install_hwclock", "-", FOLDER / "install.sh")
    assert (answer.returncode, "util-linux-extra" in answer.stdout) == (0, not present)


def test_the_gpu_is_granted_only_when_chosen_and_doctor_knows(tmp_path):
    drop_in = tmp_path / GPU_DROP_IN.relative_to("/")
    chosen = RecognitionSettings(providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
    install(tmp_path)
    assert check_gpu(RecognitionSettings(), drop_in) is None
    assert "install.sh --gpu" in check_gpu(chosen, drop_in).fix
    as_root = [] if os.geteuid() == 0 else ["fakeroot"]
    run(*as_root, FOLDER / "install.sh", "--gpu", "--root", tmp_path)
    install(tmp_path)  # an upgrade keeps it
    assert "SupplementaryGroups=video render" in drop_in.read_text()
    assert check_gpu(chosen, drop_in).state == "ok"
