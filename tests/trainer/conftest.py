import sys

import pytest

from facelatch_trainer.cli.main import main


@pytest.fixture(scope="session")
def heads(shared_data):
    return shared_data / "heads" / "ict_facekit.npz"


@pytest.fixture
def trainer(monkeypatch, capfd):
    """The command, on one core. Returns what it printed or, if it must be refused, why."""

    def run(*words, refused=False):
        monkeypatch.setattr(sys, "argv", ["facelatch-trainer", *map(str, words), "--jobs", "1"])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capfd.readouterr()
        assert ending.value.code == (2 if refused else 0), err
        return err if refused else out

    return run
