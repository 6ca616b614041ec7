"""What a door installs. portability/ goes further, with real installs and an emulated board."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import tomlkit
from hatchling.build import build_wheel
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import parse_wheel_filename

ROOT = Path(__file__).parents[1]
NOT_AT_A_DOOR = ("django", "sklearn", "joblib", "onnx", "matplotlib", "psycopg", "trimesh", "amqtt")


@pytest.fixture(scope="module")
def door_requirements():
    uv = Path(sys.executable).with_name("uv")
    if not uv.exists():
        pytest.skip("uv is missing")
    extras = [word for extra in ("camera", "pins", "osdp") for word in ("--extra", extra)]
    plain = ["--frozen", "--no-dev", "--no-hashes", "--no-emit-project", "--no-annotate"]
    lines = subprocess.check_output([uv, "export", *plain, *extras], cwd=ROOT, text=True)
    return [Requirement(line) for line in lines.splitlines() if not line.startswith("#")]


@pytest.mark.parametrize(("minor", "glibc"), [(12, 39), (10, 36), (10, 35)])
def test_each_board_gets_an_aarch64_wheel_of_every_dependency(door_requirements, minor, glibc):
    board = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.1"}
    board |= {"sys_platform": "linux", "platform_machine": "aarch64"}
    platforms = [f"manylinux_2_{n}_aarch64" for n in range(17, glibc + 1)] + [
        "manylinux2014_aarch64"
    ]
    tags = {
        *cpython_tags((3, minor), platforms=platforms),
        *compatible_tags((3, minor), platforms=platforms),
    }
    with_wheels = {
        f"{package['name']}=={package['version']}"
        for package in tomlkit.parse((ROOT / "uv.lock").read_text()).unwrap()["package"]
        for wheel in package.get("wheels", [])
        if tags & parse_wheel_filename(wheel["url"].rpartition("/")[2])[3]
    }
    wanted = [one for one in door_requirements if not one.marker or one.marker.evaluate(board)]
    assert "pyrealsense2" in {one.name for one in wanted}
    assert {f"{one.name}{one.specifier}" for one in wanted} <= with_wheels


def test_the_wheel_enrols_and_identifies_without_the_trainer_s_or_hub_s_libraries(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert "facelatch_hub/migrations/0001_initial.py" in wheel.namelist()
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({NOT_AT_A_DOOR}));"
        f"from facelatch.cli import main; assert main.__file__.startswith({str(tmp_path)!r});"
        "main.main()"
    )

    def facelatch(*words):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        environment["NUMBA_CACHE_DIR"] = str(tmp_path / "compiled")
        command = [sys.executable, "-c", program, "--home", "home", *words]
        return subprocess.check_output(command, cwd=tmp_path, env=environment)

    samples = tmp_path / "site/facelatch/demo/samples"
    facelatch("enroll", "one", samples / "enroll/member-1")
    assert (
        json.loads(facelatch("identify", "--json", samples / "visits/member-1"))["person"] == "one"
    )

    compiled = {path: path.stat().st_mtime_ns for path in (tmp_path / "compiled").rglob("*.nb?")}
    facelatch("identify", samples / "visits/member-1")
    again = {path: path.stat().st_mtime_ns for path in (tmp_path / "compiled").rglob("*.nb?")}
    assert compiled and again == compiled, "a restart compiles nothing"
