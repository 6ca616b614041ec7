import gzip
import json

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from facelatch.capture import geometry, mesh, vrml
from facelatch.capture.frame import CaptureError
from facelatch.capture.reader import list_captures, read_capture
from facelatch.face.face import make_face
from facelatch.face.grid import FACE, Y_MM
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.simulator.facekit import load_facekit
from facelatch_trainer.simulator.person import draw_person
from mesh_files import mean_face, vrml_97

ASKEW = Rotation.from_euler("xyz", (115, -40, 200), degrees=True).as_matrix()
Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


@pytest.fixture(scope="module")
def model():
    return Model.load()


@pytest.fixture(scope="module")
def face(model):
    return mean_face(model.reference)


def save(path, vertices, triangles=None, **options):
    if path.suffix == ".wrl":
        path.write_text(vrml_97(vertices, triangles))
    elif triangles is not None:
        trimesh.Trimesh(vertices, triangles).export(path, **options)
    elif path.suffix == ".obj":
        np.savetxt(path, vertices, "v %f %f %f")
    else:
        trimesh.PointCloud(vertices).export(path, **options)
    return path


def error_mm(path, model):
    """How far the face that is read lies from the one that was saved."""
    track = model.track()
    for frame in read_capture(path):
        track.see(frame)
    depth_mm = make_face(track.views, model.reference).view.depth_mm
    return np.median(np.abs(depth_mm - model.reference.depth_mm)[FACE & (Y_MM < 18)])


def refusal(path):
    with pytest.raises(CaptureError) as caught:
        list(read_capture(path))
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "joined", "unit_mm", "turn"),
    [
        ("face.ply", True, 1, np.eye(3)),
        ("face.obj", True, 10, ASKEW),
        ("FACE.STL", True, 25.4, Z_UP),
        ("face.glb", True, 1000, ASKEW),
        ("face.gltf", True, 1000, np.eye(3)),
        ("face.wrl", True, 1, ASKEW),
        ("cloud.ply", False, 1000, ASKEW),
        ("cloud.obj", False, 1, Z_UP),
    ],
)
def test_any_format_unit_and_orientation_gives_the_same_face(
    tmp_path, model, face, name, joined, unit_mm, turn
):
    vertices = (face.vertices @ turn.T + (300, -900, 1500)) / unit_mm
    path = save(tmp_path / name, vertices, face.triangles if joined else None)
    assert error_mm(path, model) < 0.2
    assert list(list_captures(tmp_path).values()) == [path]


def test_a_gltf_node_scales_its_mesh(tmp_path, model, face):
    scene = trimesh.Scene()
    part = trimesh.Trimesh(face.vertices * 0.3, face.triangles)
    scene.add_geometry(part, transform=np.diag([1 / 300, 1 / 300, 1 / 300, 1]))
    scene.export(tmp_path / "face.glb")
    assert error_mm(tmp_path / "face.glb", model) < 0.2


def test_an_obj_saved_on_windows_reads_the_same(tmp_path, model, face):
    text = save(tmp_path / "face.obj", face.vertices, face.triangles).read_text()
    text = text[text.index("v ") :].replace("\n", "\r\n")
    (tmp_path / "face.obj").write_bytes(b"\xef\xbb\xbf" + text.encode() + b"# caf\xe9\r\n")
    assert error_mm(tmp_path / "face.obj", model) < 0.2


def test_points_without_a_reading_are_passed_over(tmp_path, model, face):
    points = np.vstack([face.vertices, np.full((500, 3), np.nan)])
    assert error_mm(save(tmp_path / "cloud.obj", points), model) < 0.2


def test_a_head_enrolled_as_a_mesh_matches_its_own_point_cloud_alone(tmp_path, model, shared_data):
    kit = load_facekit(shared_data / "heads" / "ict_facekit.npz")
    member, stranger = (draw_person(kit, np.random.default_rng(n)).vertices_mm for n in (1, 2))
    recognizer = Recognizer(model)
    enrolment = recognizer.enrol(read_capture(save(tmp_path / "a.ply", member, kit.triangles)))
    recognizer.add("member-1", recognizer.make_template(enrolment))
    outcomes = []
    for head in (member, stranger):
        whole = trimesh.Trimesh(head @ ASKEW / 1000, kit.triangles)
        points = trimesh.sample.sample_surface(whole, 100_000, seed=0)[0]
        outcomes.append(recognizer.identify(read_capture(save(tmp_path / "b.ply", points))).outcome)
    assert outcomes == ["match", "unknown"]


def test_a_real_scan_is_a_face(model, shared_data):
    (frame,) = read_capture(shared_data / "scenes" / "face" / "scan.obj")
    assert len(model.finder.find(frame).faces) == 1


def test_a_real_camera_frame_as_a_point_cloud_is_a_face(tmp_path, model, shared_data):
    frame = next(read_capture(shared_data / "people" / "visits" / "p03-1"))
    rows, columns = np.nonzero(frame.depth)
    lens, metres = frame.lens, frame.depth[rows, columns, None] * frame.unit_mm / 1000
    rays = np.column_stack([(columns - lens.cx) / lens.fx, (rows - lens.cy) / lens.fy, rows**0])
    (scanned,) = read_capture(save(tmp_path / "cloud.ply", rays * metres))
    assert model.finder.find(scanned).faces[0].pose.turn_deg < 10


def test_a_face_in_no_known_unit_is_refused(tmp_path, face):
    assert "units" in refusal(save(tmp_path / "cloud.ply", face.vertices / 170))


@pytest.mark.parametrize("points", [trimesh.creation.icosphere(4, 75).vertices, np.eye(3) * 100])
def test_what_is_no_face_is_refused(tmp_path, points):
    assert "shape and size of a face" in refusal(save(tmp_path / "cloud.ply", points))


@pytest.mark.parametrize("suffix", mesh.MESH_SUFFIXES)
@pytest.mark.parametrize("content", [b"", b"\xff\x00 no mesh" * 50])
def test_a_file_that_is_no_mesh_is_refused(tmp_path, suffix, content):
    (tmp_path / f"face{suffix}").write_bytes(content)
    refusal(tmp_path / f"face{suffix}")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("face.ply", {}),
        ("face.ply", {"encoding": "ascii"}),
        ("face.stl", {}),
        ("face.glb", {}),
        ("face.wrl", {}),
    ],
)
def test_a_file_that_is_cut_off_is_refused(tmp_path, face, name, options):
    path = save(tmp_path / name, face.vertices, face.triangles, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    assert "cut off" in refusal(path)


def test_a_gltf_without_its_buffer_names_it(tmp_path, face):
    path = save(tmp_path / "face.gltf", face.vertices, face.triangles)
    buffer = json.loads(path.read_text())["buffers"][0]["uri"]
    (tmp_path / buffer).unlink()
    assert buffer in refusal(path)


def test_limits_of_size_are_kept(tmp_path, face, monkeypatch):
    path = save(tmp_path / "face.ply", face.vertices, face.triangles)
    monkeypatch.setattr(geometry, "MAX_VERTICES", 100)
    assert "more than 100 vertices" in refusal(path)
    monkeypatch.setattr(mesh, "MAX_MESH_BYTES", 100)
    assert "larger than" in refusal(path)


SQUARE = b"point [0 0 0, 1 0 0, 1 1 0, 0 1e0 0]"


def test_vrml_97_applies_nested_transforms_and_cuts_polygons():
    (part,) = vrml.parse_vrml(
        b"""#VRML V2.0 utf8
        WorldInfo { title "a } in # a string" }  # a { in a comment
        Transform { translation 10 0 0 children [ DEF inner Transform {
          rotation 0 0 1 1.5707963 scale 2 2 2 children Shape {
            appearance Appearance { material Material { shininess 1 emissiveColor 0 0 0 } }
            geometry IndexedFaceSet { coordIndex [0,1,2,3,-1] coord Coordinate { %b } }
        } } ] }"""
        % SQUARE
    )
    assert part.vertices == pytest.approx(
        np.array([[10, 0, 0], [10, 2, 0], [8, 2, 0], [8, 0, 0]]), abs=1e-6
    )
    assert part.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_vrml_1_applies_what_came_before_within_a_separator_only():
    moved, unmoved = vrml.parse_vrml(
        gzip.compress(
            b"""#VRML V1.0 ascii
            Separator { DEF square Coordinate3 { %b }
              Separator { Translation { translation 0 0 5 } IndexedFaceSet { coordIndex [0 1 2] } }
              Separator { USE square PointSet { } } }"""
            % SQUARE
        )
    )
    assert moved.vertices[:, 2].tolist() == [5] * 4
    assert moved.triangles.tolist() == [[0, 1, 2]]
    assert unmoved.vertices[:, 2].tolist() == [0] * 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"Group { " * 100 + b"} " * 100, "levels"),
        (
            b"DEF n0 Group { } "
            + b"".join(b"DEF n%d Group { USE n%d USE n%d } " % (n + 1, n, n) for n in range(40)),
            "too often",
        ),
        (b"IndexedFaceSet { coord Coordinate { %b } coordIndex [0 1 9] }" % SQUARE, "lacks"),
        (b"PointSet { coord Coordinate { point [1 2 3 4] } }", "damaged"),
    ],
    ids=["deep", "doubling", "index", "numbers"],
)
def test_bad_vrml_is_refused(tmp_path, body, cause):
    (tmp_path / "face.wrl").write_bytes(b"#VRML V2.0 utf8\n" + body)
    assert cause in refusal(tmp_path / "face.wrl")
