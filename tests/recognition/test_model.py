import hashlib
import io
import json
import shutil

import numpy as np
import pytest

from facelatch.model import FILES, MAX_BYTES, SHIPPED, Model, ModelError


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
    (copy / "manifest.json").write_text('{"format": 2, "sha256": {}}')
    with pytest.raises(ModelError, match="format 2"):
        Model.load(copy)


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
