"""Readers, names and protocols, on files written here as the databases' descriptions say."""

import gzip

import numpy as np
import pytest
from PIL import Image

from facelatch.capture.frame import CaptureError, Frame, Lens
from facelatch.errors import FacelatchError
from facelatch.face import grid
from facelatch.model import Model
from facelatch_trainer.comparison import published
from facelatch_trainer.databases.catalogue import load_samples, load_teachers
from facelatch_trainer.databases.degrade import degradations_named, degrade
from facelatch_trainer.databases.formats import parse_abs, read_scan
from facelatch_trainer.databases.protocols import PROTOCOLS, make_trials, protocols_named
from facelatch_trainer.methods.catalogue import catalogue
from facelatch_trainer.methods.door import ModelAt
from facelatch_trainer.methods.portrait import make_portrait
from mesh_files import abs_file, bnt_file, face_points, mean_face, vrml_97


@pytest.fixture(scope="module")
def reference():
    return Model.load().reference


def test_an_abs_file_written_by_hand():
    cloud = parse_abs(b"1 rows\n2 columns\npixels (flag X Y Z):\n0 1\n-999999 1.5\n-9 2\n-9 -3e2\n")
    assert cloud.vertices.tolist() == [[1.5, 2, -300]]
    assert cloud.texture_at.tolist() == [[0.75, 0.5]]


@pytest.mark.parametrize(
    ("name", "picture_name"),
    [
        ("02463d548.abs", "02463d549.ppm"),
        ("02463d548.abs.gz", "02463d549.ppm"),
        ("bs000_N_N_0.bnt", "bs000_N_N_0.png"),
        ("F0001_NE00WH_F3D.wrl", "F0001_NE00WH_F3D.bmp"),
    ],
)
def test_a_scan_gives_its_face_with_the_picture_in_place(tmp_path, reference, name, picture_name):
    points, valid = face_points(reference.depth_mm) - (20, 50, 1500), reference.depth_mm < 90
    if name.endswith(".wrl"):
        face = mean_face(reference)
        places = (np.indices(grid.SIZE)[::-1].reshape(2, -1).T + 0.5) / grid.SIZE[::-1]
        data = vrml_97(face.vertices, face.triangles, places).encode()
    else:
        data = (bnt_file if name.endswith(".bnt") else abs_file)(points, valid)
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    assert read_scan(tmp_path / name).picture is None

    mole = np.exp(-((grid.X_MM - 30) ** 2 + (grid.Y_MM + 10) ** 2) / 30)
    Image.fromarray(np.uint8(150 + grid.Y_MM / 2 - 120 * mole)).save(tmp_path / picture_name)
    view = make_portrait([read_scan(tmp_path / name)], Model.load(), enrol=False).view
    assert np.median(np.abs(view.depth_mm - reference.depth_mm)[grid.FACE]) < 0.2
    darkest = np.where(grid.FACE, view.picture, 0).argmin()
    assert (grid.X_MM.flat[darkest], grid.Y_MM.flat[darkest]) == pytest.approx((30, -10), abs=2)


@pytest.mark.parametrize("name", ["a.abs", "a.abs.gz", "a.bnt"])
@pytest.mark.parametrize("kept", [0, 0.7])
def test_a_scan_that_is_cut_off_is_refused_by_name(tmp_path, name, kept):
    points = np.random.default_rng(0).normal(size=(9, 9, 3))
    data = (bnt_file if name.endswith(".bnt") else abs_file)(points, np.ones((9, 9), bool))
    data = gzip.compress(data) if name.endswith(".gz") else data
    (tmp_path / name).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(CaptureError, match=name):
        read_scan(tmp_path / name)


def trials(folder, database, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return make_trials(database, PROTOCOLS[database], load_samples(database, folder, None))


def stems(samples):
    return [sample.source.path.name.partition(".")[0] for sample in samples]


FRGC = [
    *(f"Spring2003range/0000{person}d{shot}.abs.gz" for person in (1, 5, 6, 7) for shot in (2, 4)),
    *(f"Fall2003range/0000{person}d{shot}.abs.gz" for person in (1, 2) for shot in (8, 10)),
    *(f"Spring2004range/0000{person}d12.abs" for person in (1, 2)),
    "Fall2003range/00001d9.ppm",
]


def test_frgc_without_labels_runs_what_needs_none(tmp_path):
    found, skipped = trials(tmp_path, "frgc", FRGC)
    assert set(skipped) == {"frgc-neutral", "frgc-non-neutral"}
    assert "labels.csv" in skipped["frgc-neutral"]
    assert stems(found["frgc-all"].gallery) == ["00001d8", "00002d8"]
    assert len(found["frgc-all"].probes) == 4
    pairs = [found[f"frgc-{name}"].counted.sum() for name in ("all-vs-all", "roc1", "roc2")]
    assert pairs == [30, 6 + 1, 15]
    assert (len(found["frgc-roc3"].gallery), len(found["frgc-roc3"].probes)) == (4, 2)


def test_frgc_v1_teaches_but_not_with_those_who_are_measured(tmp_path):
    trials(tmp_path, "frgc", FRGC)
    lesson = load_teachers(tmp_path, "scanner", 100, load_samples("frgc", tmp_path, None))
    assert stems(lesson.gallery) == ["00005d2", "00006d2", "00007d2"]


def test_labels_from_a_spreadsheet_choose_the_neutral_scans(tmp_path):
    rows = ["File;Expression", "00001d8.abs.gz;Happiness", "00001d10; BlankStare", ";"]
    rows += [r"Spring2004range\00001d12.abs;neutral"]
    (tmp_path / "labels.csv").write_text("\r\n".join(rows), "utf-8-sig")
    found, _ = trials(tmp_path, "frgc", FRGC)
    assert stems(found["frgc-all"].gallery) == ["00001d10", "00002d8"]
    assert stems(found["frgc-neutral"].probes) == ["00001d12"]
    assert stems(found["frgc-non-neutral"].probes) == ["00001d8"]


def test_bad_labels_are_refused_by_line(tmp_path):
    (tmp_path / "labels.csv").write_text("file,expression,twin\n90001d1,smile,C\n")
    with pytest.raises(FacelatchError, match="line 2"):
        trials(tmp_path, "3dtec", ["90001d1.abs.gz"])


def test_the_four_twin_cases(tmp_path):
    names = ["90001d1", "90001d3", "90002d1", "90002d3"]
    with pytest.raises(FacelatchError, match=r"labels\.csv"):
        trials(tmp_path, "3dtec", [f"{name}.abs.gz" for name in names])
    labels = zip(names, ["neutral,A", "smile,A", "neutral,B", "smile,B"], strict=True)
    (tmp_path / "labels.csv").write_text(
        "\n".join(["file,expression,twin", *map(",".join, labels)])
    )
    found, _ = trials(tmp_path, "3dtec", [])
    galleries = [[names.index(stem) for stem in stems(one.gallery)] for one in found.values()]
    assert galleries == [[1, 3], [0, 2], [1, 2], [0, 3]]
    assert all(sorted(stems(one.gallery + one.probes)) == names for one in found.values())


def test_bosphorus_adds_occlusions_and_then_poses(tmp_path):
    kinds = "N_N_0 N_N_1 E_HAPPY_0 LFAU_12LW_0 CAU_A22A25_0 O_EYE_0 YR_R45_0 PR_U_0 IGN_INV_0"
    names = [f"bs00{n}/bs00{n}_{kind}.bnt" for n in (0, 1) for kind in kinds.split()]
    found, _ = trials(tmp_path, "bosphorus", names)
    assert stems(found["bosphorus-all"].gallery) == ["bs000_N_N_0", "bs001_N_N_0"]
    assert [len(trial.probes) for trial in found.values()] == [8, 10, 14]


def test_bu3dfe_enrols_the_neutral_scan(tmp_path):
    kinds = ("AN01WH_F3D", "NE00WH_F3D", "NE00WH_RAW")
    found, _ = trials(tmp_path, "bu3dfe", [f"{s}0001_{kind}.wrl" for s in "FM" for kind in kinds])
    assert stems(found["bu3dfe"].gallery) == ["F0001_NE00WH_F3D", "M0001_NE00WH_F3D"]
    assert stems(found["bu3dfe"].probes) == ["F0001_AN01WH_F3D", "M0001_AN01WH_F3D"]


def test_gavab_has_61_against_488(tmp_path):
    kinds = "abajo arriba derecha frontal1 frontal2 gesto izquierda risa sonrisa"
    names = [f"cara{n}_{kind}.wrl" for n in range(1, 62) for kind in kinds.split()]
    found, _ = trials(tmp_path, "gavab", names)
    assert stems(found["gavab-all"].gallery) == [f"cara{n}_frontal1" for n in range(1, 62)]
    assert [len(trial.probes) for trial in found.values()] == [61, 183, 244, *[61] * 4, 244, 488]


def test_a_database_names_all_of_its_protocols():
    assert protocols_named("3dtec") == ("3dtec", ["3dtec-1", "3dtec-2", "3dtec-3", "3dtec-4"])
    assert protocols_named("frgc-roc3") == ("frgc", ["frgc-roc3"])


def test_published_figures_are_of_known_protocols_and_methods():
    methods = catalogue(ModelAt.find(None))
    for protocol, figures in (*published.RANK_1.items(), *published.VERIFICATION.items()):
        assert protocol in protocols_named(protocol)[1]
        assert figures.keys() <= methods.keys()


class TestDegradations:
    NOSE = np.array([0, 0, 500])
    # A wall at 0.5 m, a millimetre a pixel, with a fine pattern that interpolation cannot restore.
    DEPTH = (50_000 + np.random.default_rng(0).integers(-99, 99, (200, 200))).astype(np.uint16)
    WALL = Frame(DEPTH, 0.01, Lens(200, 200, 500, 500, 99.5, 99.5))

    def test_noise_has_the_size_named(self):
        change = degrade(self.WALL, "noise-0.4", self.NOSE).depth - self.DEPTH.astype(int)
        assert change.std() * 0.01 == pytest.approx(0.4, rel=0.02)

    def test_decimation_keeps_a_share_of_the_points_and_spans_the_rest(self):
        depth = degrade(self.WALL, "decimation-4", self.NOSE).depth
        assert (depth == self.DEPTH).mean() == pytest.approx(0.25, abs=0.02)
        assert (depth > 0).mean() > 0.97

    def test_a_hole_has_a_radius_of_10_mm_and_is_always_in_the_same_place(self):
        one, again = (degrade(self.WALL, "holes-1", self.NOSE).depth for _ in range(2))
        assert (one == 0).sum() == pytest.approx(np.pi * 10**2, rel=0.05)
        assert (one == again).all()

    def test_a_kind_names_its_three_levels(self):
        assert degradations_named(["holes", "holes-2"]) == ["holes-1", "holes-2", "holes-3"]
        assert len(degradations_named(["all"])) == 9
