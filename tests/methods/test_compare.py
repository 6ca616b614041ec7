"""`compare` and `show`, from the command line to the files that they write."""

import gzip
import re
import shutil
import socket
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import numpy as np
import pytest
from PIL import Image

from facelatch.face import grid
from facelatch.model import Model
from facelatch_trainer.cli.main import main
from facelatch_trainer.comparison import workers
from facelatch_trainer.databases.samples import filmed
from facelatch_trainer.methods.catalogue import catalogue
from facelatch_trainer.methods.door import ModelAt
from facelatch_trainer.methods.portrait import make_portrait
from facelatch_trainer.subjects import FOR_MEASURING
from mesh_files import abs_file, face_points


def trainer(*arguments):
    """The exit status, and all that was printed."""
    printed = StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(printed), redirect_stderr(printed):
        patch.setattr(sys, "argv", ["facelatch-trainer", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
    return stop.value.code, printed.getvalue()


def compare(folder, *arguments):
    """The report's tables, as {heading: {method: cells}}, and the page itself."""
    where = ("--work", folder / "work", "--out", folder / "report.html")
    status, printed = trainer("compare", "--jobs", 1, *where, *arguments)
    assert status == 0, printed
    page, tables = (folder / "report.html").read_text("utf-8"), {}
    for part in re.split("<h[23]>", page)[1:]:
        rows = re.findall(r'<code class="quiet">(.*?)</code></td>(.*?)</tr>', part, re.DOTALL)
        tables[part.partition("<")[0]] = {n: re.findall(">([^<]*)</td>", row) for n, row in rows}
    return tables, page


def results(folder):
    return {file: file.stat().st_mtime_ns for file in folder.glob("work/*/*/*")}


@pytest.fixture(scope="module")
def heads(shared_data):
    return shared_data / "heads" / "ict_facekit.npz"


@pytest.fixture(scope="module")
def frgc(tmp_path_factory):
    """Three people without pictures, each scanned in autumn and in spring."""
    folder, reference = tmp_path_factory.mktemp("frgc<b>"), Model.load().reference
    rng = np.random.default_rng(0)
    for person in range(3):
        shape = rng.normal(0, 0.8, len(reference.modes_mm))
        depth_mm = reference.depth_mm + np.tensordot(shape, reference.modes_mm, 1)
        for shot, semester in enumerate(("Fall2003range", "Spring2004range")):
            points = face_points(depth_mm + rng.normal(0, 0.1, grid.SIZE)) - (0, 0, 1500)
            (folder / semester).mkdir(exist_ok=True)
            data = gzip.compress(abs_file(points, depth_mm < 80), 1)
            (folder / semester / f"0420{person}d{2 * shot}.abs.gz").write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory, frgc):
    folder = tmp_path_factory.mktemp("finished")
    return folder, *compare(
        folder, "frgc", frgc, "-m", "icp", "-m", "dldp-src", "-m", "asymmetric-2d"
    )


@pytest.fixture
def started(tmp_path, finished):
    """A work folder with the faces found, and nothing else."""
    ignored = shutil.ignore_patterns("features-*", "scores-*")
    shutil.copytree(finished[0] / "work", tmp_path / "work", ignore=ignored)
    return tmp_path


def test_every_method_identifies_simulated_people(tmp_path, heads):
    tables, _ = compare(
        tmp_path, "simulated-scans-neutral", heads, "--people=5", "--train-people=6"
    )
    rank_1 = {name: float(row[0][:-1]) for name, row in tables["simulated-scans-neutral"].items()}
    assert rank_1.keys() == catalogue(ModelAt.find(None)).keys()
    del rank_1["pyramid-si-turned"]  # kept to show that it fails
    assert {name: rate for name, rate in rank_1.items() if rate < 60} == {}


def test_the_report_puts_the_papers_figures_beside_ours(finished):
    _, tables, page = finished
    assert tables["frgc-all"]["icp"][:4] == ["100.0% (paper 72.2%)", *["100.0%"] * 3]
    assert tables["frgc-roc3"]["dldp-src"][0] == "100.0%"
    assert page.count('alt="CMC curves"') == page.count('alt="ROC curves"') == len(tables)
    assert "frgc&lt;b&gt;" in page


def test_the_report_says_what_was_left_out_and_why(finished):
    _, tables, page = finished
    assert list(tables["frgc-all-vs-all"]) == ["icp"]
    assert "does not hold the probe itself" in page
    assert "may need a picture" in page
    assert "Not run: frgc-neutral" in page


def test_a_stopped_run_makes_only_what_is_missing(started, frgc):
    arguments = ("frgc-all", frgc, "-m", "lbp-src")
    before, made = compare(started, *arguments)[0], results(started)
    lost, cut_off = sorted(started.glob("work/*/scores-*/*"))[:2]
    lost.unlink()
    cut_off.write_bytes(b"")
    after = compare(started, *arguments)[0]
    assert after["frgc-all"]["lbp-src"][:-1] == before["frgc-all"]["lbp-src"][:-1]
    assert {file for file, at in results(started).items() if at != made[file]} == {lost, cut_off}


def test_a_scan_that_changes_is_read_again_and_without_a_face_is_a_miss(tmp_path, frgc):
    data = shutil.copytree(frgc, tmp_path / "data")
    compare(tmp_path, "frgc-all", data, "-m", "icp", "--people=2")
    flat = abs_file(face_points(grid.X_MM * 0)[::4, ::4], np.ones((32, 28), bool))
    (data / "Spring2004range" / "04201d2.abs.gz").write_bytes(gzip.compress(flat))
    row = compare(tmp_path, "frgc-all", data, "-m", "icp", "--people=2")[0]["frgc-all"]["icp"]
    assert (row[0].split()[0], row[4]) == ("50.0%", "1")


def test_degraded_probes_get_a_table_of_their_own(started, frgc):
    faces = len(results(started))
    tables, page = compare(started, "frgc-all", frgc, "-m", "icp", "--degrade", "holes-3")
    assert tables["Rank-1 with worse probes"] == {"icp": ["100.0%", "100.0%"]}
    assert "<th>holes-3</th>" in page
    assert len(list(started.glob("work/*/portraits-*/*"))) == faces + 3


def test_two_processes_give_the_same_figures(started, frgc, finished):
    tables, _ = compare(started, "frgc-all", frgc, "-m", "dldp-src", "--jobs", 2)
    assert tables["frgc-all"]["dldp-src"][:-1] == finished[1]["frgc-all"]["dldp-src"][:-1]


def test_a_dask_cluster_does_the_work_and_gives_the_same_figures(started, frgc, finished):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        tables, _ = compare(started, "frgc-all", frgc, "-m", "dldp-src", "--scheduler", address)
        assert cluster.scheduler.n_tasks >= 4
    assert tables["frgc-all"]["dldp-src"][:-1] == finished[1]["frgc-all"]["dldp-src"][:-1]


def test_a_scheduler_that_does_not_answer_is_an_error(tmp_path, frgc, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_WAIT_S", 0.2)
    monkeypatch.chdir(tmp_path)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        status, printed = trainer("compare", "frgc", frgc, "-m", "icp", "--scheduler", address)
    assert status == 2
    assert "no Dask scheduler answers" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["frgc-roc9"], "frgc-roc3"),
        (["frgc", "-m", "magic"], "lndp-wesc"),
        (["frgc", "--degrade", "rain"], "holes-1"),
        (["bosphorus"], "bs000_E_HAPPY_0.bnt"),
        (["frgc-neutral"], "labels.csv"),
        (["frgc", "-m", "lndp-wesc"], "--train"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(tmp_path, monkeypatch, frgc, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, printed = trainer("compare", arguments[0], frgc, *arguments[1:])
    assert status == 2
    assert cause in printed
    assert not list(tmp_path.iterdir())


def test_every_method_draws_a_face(heads):
    frames = list(filmed(heads, "scanner", 1, FOR_MEASURING)[0].source.frames())
    face = make_portrait(frames, Model.load(), enrol=False)
    methods = catalogue(ModelAt.find(None)).values()
    drawn = {m.descriptor for method in methods for m in method.matchers}
    drawn = {descriptor: descriptor.draw(face, None) for descriptor in drawn}
    for method in methods:
        panels = [panel for matcher in method.matchers for panel in drawn[matcher.descriptor]]
        assert panels, method.name
        assert all(np.nanstd(panel.image) > 0 for panel in panels), method.name
        if method.name.startswith(("pyramid", "elbp", "ogm")):
            assert all(len(panel.keypoints) > 5 for panel in panels), method.name


def test_show_adds_patch_weights_when_it_has_people_to_learn_from(tmp_path, frgc, heads):
    scan, heights = frgc / "Fall2003range" / "04200d0.abs.gz", []
    for train in ([], ["--train", heads, "--train-people=3", "--jobs=1", "--work", tmp_path]):
        assert trainer("show", "lndp-wesc", scan, "--out", tmp_path / "a.png", *train)[0] == 0
        with Image.open(tmp_path / "a.png") as image:
            heights.append(image.height)
    assert heights[1] > heights[0]


def test_show_says_when_a_method_needs_a_picture(tmp_path, frgc):
    scan = frgc / "Fall2003range" / "04200d0.abs.gz"
    status, printed = trainer("show", "ogm-picture", scan, "--out", tmp_path / "a.png")
    assert status == 2
    assert "no picture" in printed
