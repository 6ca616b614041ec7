import hashlib
import io
import json
import shutil

import numpy as np
import pytest

from facelatch.features.encoder import Runtime
from facelatch.fleet.models import bundle, unbundle
from facelatch.model import FILES, MAX_BYTES, SHIPPED, Model, ModelError
from facelatch.networks import Networks
from facelatch.onnx_graph import RuntimeMissing
from facelatch.recognizer import Recognizer
from releases import RELEASES, unpack
from samples import sample


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "model")


def rewrite(folder, name, data):
    """With a checksum that fits."""
    (folder / name).write_bytes(data)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["sha256"][name] = hashlib.sha256(data).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_shipped_model_is_small_and_its_card_names_it(model):
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < MAX_BYTES
    assert model.id in (SHIPPED / "README.md").read_text()


@pytest.mark.parametrize("name", [*FILES, "manifest.json"])
def test_a_cut_off_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match=f"{name} is damaged"):
        Model.load(copy)
    (copy / name).unlink()
    with pytest.raises(ModelError, match=name):
        Model.load(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "manifest.json").write_text('{"format": 4, "sha256": {}}')
    with pytest.raises(ModelError, match="format 4"):
        Model.load(copy)


@pytest.mark.parametrize(("version", "commit"), [(1, RELEASES["0.1.0"]), (2, RELEASES["0.2.0"])])
def test_the_model_of_each_release_opens_and_is_no_laxer(
    tmp_path, enrolments, networks_folder, version, commit
):
    folder = tmp_path / "at the door"
    unbundle(bundle(unpack(commit, tmp_path / "release", "models") / "models"), folder)
    assert json.loads((folder / "manifest.json").read_text())["format"] == version
    model = Model.load(folder).with_networks(Networks.read(networks_folder))
    old = json.loads((folder / "calibration.json").read_text())
    scale = old.get("scales", old)["shape"]
    old_floor = (scale["floor"] - scale["real"]["mean"]) / scale["real"]["spread"]
    assert model.calibration.scales["depth"].floor >= old_floor
    assert bool(model.network) == (version == 2)
    recognizer = Recognizer(model)
    for name, enrolment in enrolments.items():
        recognizer.add(name, enrolment)
    assert recognizer.identify(sample("visits/member-1")).person_id == "member-1"
    assert recognizer.identify(sample("visits/stranger")).outcome == "unknown"


@pytest.mark.parametrize(
    "metric",
    [np.array([print], object), np.zeros((3, 3)), np.zeros(3_000_000)],
    ids=["pickled", "misshapen", "huge"],
)
def test_arrays_that_make_no_model_are_refused_on_loading(copy, metric):
    packed = io.BytesIO()
    with np.load(copy / "arrays.npz") as arrays:
        np.savez_compressed(packed, **{**arrays, "metric": metric})
    rewrite(copy, "arrays.npz", packed.getvalue())
    with pytest.raises(ModelError, match="make no model"):
        Model.load(copy)


def test_litert_gives_the_same_verdicts(recognizer, enrolments):
    lite = Recognizer(Model.load(runtime=Runtime("litert")))
    lite.add_many((name, lite.make_template(enrolment)) for name, enrolment in enrolments.items())
    for visitor in ("member-1", "member-3", "stranger"):
        ours, theirs = (one.identify(sample(f"visits/{visitor}")) for one in (recognizer, lite))
        assert (theirs.outcome, theirs.person_id) == (ours.outcome, ours.person_id)
        assert theirs.score == pytest.approx(ours.score, abs=1e-3)


def test_a_missing_provider_is_an_error_and_no_silent_fall_back():
    with pytest.raises(RuntimeMissing, match="cannot use CUDAExecutionProvider"):
        Model.load(runtime=Runtime(providers=("CUDAExecutionProvider", "CPUExecutionProvider")))
