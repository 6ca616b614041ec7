"""The recogniser as another program uses it."""

import re
import subprocess
import sys
from pathlib import Path

import facelatch
from facelatch.model import SHIPPED

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text()


def run(program):
    return subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout


def test_the_manual_s_program_prints_what_the_manual_says_and_keeps_its_threads():
    program, printed = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
    before = "import cv2, numpy, threadpoolctl as pools\n"
    before += "cv2.setNumThreads(3)\npools.threadpool_limits(2)\n"
    after = "print(cv2.getNumThreads(), max(p['num_threads'] for p in pools.threadpool_info()))"
    assert run(before + program + after) == printed + "3 2\n"


def test_importing_the_package_loads_nothing_heavy():
    assert run("import facelatch, sys; print('numpy' in sys.modules)") == "False\n"


def test_every_public_name_exists_and_is_in_the_manual():
    for name in facelatch.__all__:
        assert getattr(facelatch, name).__name__ == name and f"`{name}" in PAGE
    assert facelatch.Model.load(str(SHIPPED)).id == facelatch.Recognizer().model.id
