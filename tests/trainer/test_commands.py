"""simulate, train and evaluate, one after the other, on a handful of people."""

import shutil

import pytest

from facelatch.demo import SAMPLES
from facelatch.model import FILES, SHIPPED, Model
from facelatch_trainer.evaluation.scores import Scores

FEW_FRAMES = ("--enrolment-frames", 5, "--visit-frames", 2, "--sensor", "tof")


def scores_in(folder):
    return Scores.model_validate_json((folder / "scores.json").read_bytes())


def test_a_model_trained_on_a_folder_knows_other_people_and_is_no_laxer(trainer, heads, tmp_path):
    trainer("simulate", tmp_path / "people", "--heads", heads, "--people", 10, *FEW_FRAMES)
    trainer("train", tmp_path / "model", "--captures", tmp_path / "people")
    both = ("--model", tmp_path / "model", "--against", SHIPPED)
    table = trainer("evaluate", SAMPLES, *both, "--out", tmp_path / "out")
    assert Model.load().id in table and scores_in(tmp_path / "out" / "against").model in table
    scores = scores_in(tmp_path / "out")
    assert [trial.rank for trial in scores.members] == [1, 1, 1]
    assert not any(trial.mistaken for trial in scores.trials)
    ours, shipped = Model.load(tmp_path / "model").calibration, Model.load().calibration
    assert all(ours.scales[name].floor > old.floor for name, old in shipped.scales.items())


def test_training_on_simulated_people_is_seeded(trainer, heads, tmp_path):
    for name in ("a", "b"):
        trainer(
            "train", tmp_path / name, "--heads", heads, "--people", 10, "--cache", tmp_path / "c"
        )
    for file in FILES:
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()


def test_the_report_holds_every_part_and_names_stay_text(trainer, tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "people")
    for part in ("enroll", "visits"):
        (folder / part / "member-1").rename(folder / part / "<script>名")
    assert "3 of 3" in trainer("evaluate", folder, "--out", tmp_path / "out")
    scores = scores_in(tmp_path / "out")
    assert (len(scores.members), len(scores.strangers)) == (3, 5)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;名" in page
    assert page.count("data:image/svg+xml") == 3 and "data:image/png" in page


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("train", "new"), "either --heads"),
        (("train", "new", "--heads", "missing.npz"), "neither an ICT-FaceKit"),
        (("train", "new", "--captures", SAMPLES), "10 people"),
        (("train", SAMPLES, "--captures", SAMPLES), "not empty"),
        (("train", "new", "--captures", SAMPLES, "--photographs", "."), "give --networks"),
        (("evaluate", SAMPLES, "--networks", "."), "sface"),
        (("evaluate", "."), "no enroll/"),
    ],
)
def test_bad_input_gets_one_line(trainer, tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    complaint = trainer(*words, refused=True)
    assert said in complaint and complaint.count("\n") == 1
