import json
import os
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.visual.material import PBRMaterial

from active_vision import InputError, open_source
from active_vision.turntables.builtin import builtin_scenes
from active_vision.turntables.simulated import resolver, source_files, surface
from active_vision.turntables.simulated.meshes import read_mesh
from active_vision.turntables.simulated.surface import CLAY
from tests.turntables.simulated.samples import (
    BLUE,
    FLAT,
    GREEN,
    QUAD,
    QUADRANTS,
    RED,
    SQUARE,
    TRIANGLES,
    assert_colors,
    look,
    quadrant_texture,
    scene,
    square,
    wedge,
)

LIT = "[sensor]\nnoise = 0"
either_shape = pytest.mark.parametrize("faces", [TRIANGLES, QUAD], ids=["triangles", "quad"])


def write_obj(folder, faces, texture="skin.png", name="square.obj"):
    (folder / "m.mtl").write_text(f"newmtl skin\nKd 0.6 0.6 0.6\nmap_Kd {texture}\n", "utf-8")
    (folder / name).write_text(f"mtllib m.mtl\nusemtl skin\n{SQUARE}{faces}")
    return folder / name


def write_gltf(folder, mesh):
    for name, data in trimesh.exchange.gltf.export_gltf(mesh).items():
        (folder / name).write_bytes(data)
    return folder / "model.gltf"


def assert_alike(first, second):
    error = np.abs(first.view.picture.astype(int) - second.view.picture).max(axis=2)
    assert (error > 6).sum() <= 4


@pytest.mark.parametrize("kind", ["obj", "stl", "stl_ascii", "ply", "ply_ascii", "glb", "dae"])
def test_every_format_unit_and_origin_give_the_same_picture(tmp_path, kind):
    wedge().export(tmp_path / "reference.stl")
    mesh = wedge().apply_scale(1000).apply_translation((5e4, -2e4, 7e3))
    mesh.unmerge_vertices()
    if kind in ("glb", "dae"):  # y is up
        mesh.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    path = tmp_path / f"Pièce [1] 楔.{kind[:3].upper()}"
    data = (
        mesh.export(None, "ply", encoding="ascii")
        if kind == "ply_ascii"
        else mesh.export(None, kind)
    )
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    painted = f"color = '#c08040'\n{LIT}"
    assert_alike(look(path, 50, 20, painted), look(tmp_path / "reference.stl", 50, 20, painted))


@pytest.mark.parametrize("up", ["x", "y", "-x", "-Y", "-z", "+z"])
def test_up_stands_that_axis_upright(tmp_path, up):
    wedge().export(path := tmp_path / "wedge.stl")
    axis = np.eye(3)["xyz".index(up[-1].lower())] * (-1 if "-" in up else 1)
    rotation = look(path, up=up).extrinsics[:3, :3]
    np.testing.assert_allclose(rotation @ axis, (0, -1, 0), atol=1e-9)
    assert np.linalg.det(rotation) == pytest.approx(1)


def test_collada_says_which_way_is_up(tmp_path):
    text = wedge().export(file_type="dae").replace(b"Y_UP", b"Z_UP")
    (path := tmp_path / "wedge.dae").write_bytes(text)
    np.testing.assert_allclose(look(path).extrinsics[:3, 2], (0, -1, 0), atol=1e-9)


@either_shape
@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("skin.png", "skin.png"),
        ("my skin é.PNG", "my skin é.png"),
        ("-s 1 1 1 -clamp on skin.png", "skin.png"),
        ("-s 1 1 1\t-bm 0.5\tskin.png # diffuse", "skin.png"),
        (r"C:\Users\me\Desktop\skin.tga", "skin.tga"),
        (r"maps\skin.bmp", "maps/skin.bmp"),
        ("skin.png", "textures/skin.png"),
        ("../skin.png", "../skin.png"),
    ],
)
def test_a_texture_is_found_and_lies_the_right_way(tmp_path, caplog, faces, written, stored):
    folder = tmp_path / "model"
    (folder / stored).resolve().parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    quadrant_texture().save(folder / stored)
    assert_colors(look(write_obj(folder, faces, written)), QUADRANTS)
    assert not caplog.text


@either_shape
@pytest.mark.parametrize("heading", ["", "mtllib lost.mtl\nusemtl skin\n"])
def test_an_obj_with_no_mtl_uses_the_one_picture_beside_it(tmp_path, caplog, faces, heading):
    (path := tmp_path / "square.obj").write_text(heading + SQUARE + faces)
    quadrant_texture().save(tmp_path / "skin.png")
    (tmp_path / "._skin.png").write_bytes(b"a Mac left this")
    assert_colors(look(path), QUADRANTS)
    assert not caplog.text

    quadrant_texture().save(tmp_path / "photo.jpg")
    assert_colors(look(path), CLAY)
    assert "photo.jpg, skin.png" in caplog.text


@either_shape
@pytest.mark.parametrize("kept", [None, 0, 60], ids=["missing", "empty", "truncated"])
def test_a_lost_texture_is_named_and_the_shape_still_shows(tmp_path, caplog, faces, kept):
    if kept is not None:
        quadrant_texture().save(tmp_path / "skin.png")
        os.truncate(tmp_path / "skin.png", kept)
    assert_colors(look(write_obj(tmp_path, faces)), CLAY)
    assert caplog.text.count("skin.png") == 1


@either_shape
@pytest.mark.parametrize(
    "retyped",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", " # noted\n  "),
        lambda text: text.replace("1/1", "-4/-4").replace("3/3", "-2/-2") + "v 9 9 9\nvt 0 0\n",
    ],
)
def test_an_obj_reads_the_same_however_it_was_typed(tmp_path, faces, retyped):
    quadrant_texture().save(tmp_path / "skin.png")
    path = write_obj(tmp_path, faces)
    clean = look(path)
    path.write_bytes(retyped(path.read_text()).encode())
    assert_alike(look(path), clean)


def test_each_material_of_an_obj_shows(tmp_path):
    quadrant_texture().save(tmp_path / "a.png")
    quadrant_texture().rotate(180).save(tmp_path / "b.png")
    (tmp_path / "m.mtl").write_text(
        "newmtl a\nmap_Kd a.png\nnewmtl b\nmap_Kd b.png\n"
        "newmtl c\nKd 0.2 0.4 1\nnewmtl d\nKd 0 0 0\n"
    )
    lines = ["mtllib m.mtl", "vt 0.2 0.8"]
    for name, (x, z) in zip("abcd", [(0, 1), (1, 1), (0, 0), (1, 0)], strict=True):
        lines += [f"v {x + dx} 0 {z + dz}" for dx, dz in [(0, 0), (1, 0), (1, 1), (0, 1)]]
        lines += [f"usemtl {name}", "f -4/1 -3/1 -2/1 -1/1" if name < "c" else "f -4 -3 -2 -1"]
    (path := tmp_path / "tiles.obj").write_text("\n".join(lines))
    assert_colors(look(path), [RED, QUADRANTS[3], (51, 102, 255), (0, 0, 0)])


def test_a_texture_repeats(tmp_path):
    quadrant_texture().save(tmp_path / "skin.png")
    path = write_obj(tmp_path, TRIANGLES)
    path.write_text(path.read_text().replace("vt 0 ", "vt -2 ").replace("vt 1 ", "vt -1 "))
    assert_colors(look(path), QUADRANTS)


@pytest.mark.parametrize("kind", ["ply", "obj", "glb"])
def test_vertex_colours_blend_across_a_face(tmp_path, kind):
    mesh = square("y" if kind == "glb" else "z")
    mesh.visual = trimesh.visual.ColorVisuals(mesh, vertex_colors=[RED, BLUE, BLUE, RED])
    mesh.export(path := tmp_path / f"square.{kind}")
    assert_colors(look(path), [(191, 0, 64), (64, 0, 191)] * 2, tolerance=12)


PLY = (
    "ply\nformat ascii 1.0\nelement vertex 4\n{}"
    "element face 1\nproperty list uchar int vertex_indices\nend_header\n{}4 0 1 2 3\n"
)
POINTS = ["-1 0 -1", "1 0 -1", "1 0 1", "-1 0 1"]


@pytest.mark.parametrize(
    ("properties", "values"),
    [
        ("float red,float green,float blue", "0 1 0"),
        ("uchar diffuse_red,uchar diffuse_green,uchar diffuse_blue", "0 255 0"),
        ("float s,float t,uchar red,uchar green,uchar blue,uchar alpha", "0.5 0.5 0 255 0 255"),
    ],
)
def test_ply_colours_in_any_layout(tmp_path, properties, values):
    header = "".join(
        f"property {each}\n" for each in f"float x,float y,float z,{properties}".split(",")
    )
    (path := tmp_path / "a.ply").write_text(
        PLY.format(header, "".join(f"{p} {values}\n" for p in POINTS))
    )
    assert_colors(look(path), GREEN)


@pytest.mark.parametrize("heading", ["", "mtllib m.mtl\nusemtl grey\n"])
@pytest.mark.parametrize("face", ["f 1 2 3 4", "f 1/1 2/1 3/1\nf 1/1 3/1 4/1"])
def test_obj_vertex_colours_outrank_a_plain_material(tmp_path, heading, face):
    (tmp_path / "m.mtl").write_text("newmtl grey\nKd 0.8 0.8 0.8\n")
    vertices = "".join(f"v {point} 0 1 0\n" for point in POINTS)
    (path := tmp_path / "a.obj").write_text(f"{heading}{vertices}vt 0 0\n{face}\n")
    assert_colors(look(path), GREEN)


@pytest.mark.parametrize("heading", ["mtllib a.mtl\nmtllib b.mtl", "mtllib a.mtl b.mtl"])
def test_materials_may_have_numbered_names_and_a_file_each(tmp_path, heading):
    (tmp_path / "a.mtl").write_text("newmtl Material #1\nKd 1 0 0\n")
    (tmp_path / "b.mtl").write_text("newmtl Material #2\nKd 0 1 0\n")
    faces = "usemtl Material #1\nf 1 2 3\nusemtl Material #2\nf 1 3 4\n"
    (path := tmp_path / "a.obj").write_text(f"{heading}\n{SQUARE}{faces}")
    picture = look(path).view.picture
    np.testing.assert_allclose([picture[44, 44], picture[20, 20]], [RED, GREEN], atol=2)


@pytest.mark.parametrize(
    ("lines", "color"),
    [
        ("Kd 0.2", (51, 51, 51)),
        ("Kd 255 0 0", RED),
        ("Kd 0 1 0 # grass", GREEN),
        ("Ka 0.1 0.2\nKd 0 0 1\nNs 1 2 3", BLUE),
    ],
)
def test_an_odd_mtl_still_gives_its_colour(tmp_path, caplog, lines, color):
    path = write_obj(tmp_path, QUAD)
    (tmp_path / "m.mtl").write_text(f"newmtl skin\n{lines}\n")
    assert_colors(look(path), color)
    assert not caplog.text


@either_shape
@pytest.mark.parametrize("mtl", ["", "newmtl renamed\nmap_Kd skin.png"])
def test_the_only_material_or_picture_is_the_one_meant(tmp_path, faces, mtl):
    quadrant_texture().save(tmp_path / "skin.png")
    path = write_obj(tmp_path, faces)
    (tmp_path / "m.mtl").write_text(mtl)
    assert_colors(look(path), QUADRANTS)


@pytest.mark.parametrize(
    ("mtl", "notice"),
    [
        ("newmtl a\nnewmtl b", "material skin"),
        ("newmtl skin\nKd spectral red.rfl", "not RGB"),
    ],
)
def test_what_an_mtl_cannot_give_is_named(tmp_path, caplog, mtl, notice):
    path = write_obj(tmp_path, QUAD)
    (tmp_path / "m.mtl").write_text(mtl)
    look(path)
    assert notice in caplog.text


@pytest.mark.parametrize("bare", ["f 1 2 2\n", "vn 0 -1 0\nf 1//1 2//1 2//1\n"])
def test_a_face_without_texture_coordinates_spoils_no_others(tmp_path, bare):
    quadrant_texture().save(tmp_path / "skin.png")
    assert_colors(look(write_obj(tmp_path, bare + TRIANGLES)), QUADRANTS)


def test_a_texture_of_16_bits_keeps_its_greys(tmp_path):
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "skin.png")
    assert_colors(look(write_obj(tmp_path, TRIANGLES)), (100, 100, 100))


@pytest.mark.parametrize(
    ("corners", "share"),
    [
        ("20 21 11 12 02 00", 3 / 4),
        ("00 42 04 22", 1 / 4),
        ("00 30 33 03 00 11 12 22 21 11", 8 / 9),
        ("00 10 20 30 33 23 21 11 13 03", 7 / 9),
    ],
    ids=["ell", "arrowhead", "holed", "fork"],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_concave_face_is_not_filled_in(tmp_path, corners, share, direction):
    corners = corners.split()[::direction]
    for first in range(len(corners)):
        face = " ".join(map(str, 1 + np.roll(range(len(corners)), first)))
        text = "".join(f"v {x} 0 {z}\n" for x, z in corners) + f"f {face}\n"
        (path := tmp_path / "a.obj").write_text(text)
        (sheet,) = read_mesh(path, resolver.AssetResolver()).surfaces
        area = np.linalg.norm(surface.area_vectors(sheet.corners), axis=1).sum() / 2
        assert area == pytest.approx(share * sheet.corners.max() ** 2)


def test_unusable_normals_and_texture_coordinates_lose_no_face(tmp_path):
    text = SQUARE.replace("vt 1", "vt nan") + "vn nan 0 0\nf 1/1/1 2/2/1 3/3/1\nf 1/1/1 3/3/1 4/4/1"
    (path := tmp_path / "a.obj").write_text(text)
    assert_colors(look(path), CLAY)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("material", [{}, {"material": 0}])
def test_gltf_vertex_colours_of_any_type(tmp_path, dtype, material):
    full, code = {np.uint8: (255, 5121), np.uint16: (65535, 5123), np.float32: (1, 5126)}[dtype]
    points = np.float32([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 0, 0), (1, 1, 0), (0, 1, 0)])
    colors = (np.tile((0.216, 1, 0, 1), (6, 1)) * full).astype(dtype)
    (tmp_path / "a.bin").write_bytes(points.tobytes() + colors.tobytes())
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "COLOR_0": 1}, **material}]}],
        "buffers": [{"uri": "a.bin", "byteLength": 72 + colors.nbytes}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 72},
            {"buffer": 0, "byteOffset": 72, "byteLength": colors.nbytes},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3"},
            {
                "bufferView": 1,
                "componentType": code,
                "count": 6,
                "type": "VEC4",
                "normalized": full > 1,
            },
        ],
    }
    (path := tmp_path / "a.gltf").write_text(json.dumps(header))
    assert_colors(look(path), (127, 255, 0))


def test_collada_vertex_colours_show(tmp_path):
    mesh = square("y")
    mesh.visual = trimesh.visual.ColorVisuals(mesh, vertex_colors=[RED, BLUE, BLUE, RED])
    mesh.export(path := tmp_path / "square.dae")
    assert_colors(look(path), [(191, 0, 64), (64, 0, 191)] * 2, tolerance=12)


def test_a_file_with_a_generic_name_goes_by_its_folder(tmp_path):
    (tmp_path / "teddy").mkdir()
    wedge().export(path := tmp_path / "teddy" / "model.stl")
    with open_source(path, size=8) as table:
        assert table.name == "teddy"


def test_face_colours_show(tmp_path):
    mesh = square()
    mesh.visual = trimesh.visual.ColorVisuals(mesh, face_colors=[RED, GREEN])
    mesh.export(path := tmp_path / "square.ply")
    picture = look(path).view.picture
    np.testing.assert_allclose([picture[44, 44], picture[20, 20]], [RED, GREEN], atol=2)


def test_a_ply_names_its_texture(tmp_path):
    quadrant_texture().save(tmp_path / "skin.png")
    data = (
        square()
        .export(file_type="ply")
        .replace(b"element", b"comment cr\xe9\xe9\ncomment TextureFile skin.png\nelement", 1)
    )
    (path := tmp_path / "square.ply").write_bytes(data)
    assert_colors(look(path), QUADRANTS)


def test_gltf_textures_nodes_and_linear_colours(tmp_path):
    square("y").export(path := tmp_path / "square.glb")
    assert_colors(look(path), QUADRANTS)

    tiles = trimesh.Scene()
    for x, color in [(-1, (1.0, 0.0, 0.216, 1.0)), (1, (0.0, 1.0, 0.0, 1.0))]:
        tile = square("y")
        tile.visual = trimesh.visual.TextureVisuals(material=PBRMaterial(baseColorFactor=color))
        tiles.add_geometry(tile, transform=trimesh.transformations.translation_matrix((x, 0, 0)))
    assert_colors(look(write_gltf(tmp_path, tiles)), [(255, 0, 127), GREEN] * 2)


def test_a_gltf_names_its_lost_texture_and_needs_its_buffer(tmp_path, caplog):
    path = write_gltf(tmp_path, square("y"))
    header = json.loads(path.read_text()) | {"images": [{"uri": "my%20skin.png"}]}
    path.write_text(json.dumps(header))
    assert_colors(look(path), CLAY)
    assert "skin.png, which is missing" in caplog.text
    quadrant_texture().save(tmp_path / "my skin.png")
    assert_colors(look(path), QUADRANTS)

    (tmp_path / header["buffers"][0]["uri"]).unlink()
    with pytest.raises(InputError, match=header["buffers"][0]["uri"]):
        open_source(path)
    path.write_text(json.dumps(header | {"extensionsRequired": ["KHR_draco_mesh_compression"]}))
    with pytest.raises(InputError, match="without compression"):
        open_source(path)


def test_a_collada_texture_shows(tmp_path):
    (path := tmp_path / "duck.toml").write_text(f"object.mesh = 'pybullet_data:duck.dae'{FLAT}")
    with open_source(path, size=32) as table:
        truth = table.capture_truth(0)
    np.testing.assert_allclose(
        np.median(truth.view.picture[truth.mask], axis=0), (255, 216, 0), atol=8
    )


@pytest.mark.parametrize("flipped", [[], np.s_[:], np.s_[::2], np.s_[-12:]])
def test_faces_show_whichever_way_they_wind(tmp_path, flipped):
    mesh = wedge() + trimesh.creation.box().apply_translation((3, 2, 1))
    mesh.export(tmp_path / "right.stl")
    faces = mesh.faces.copy()
    faces[flipped] = faces[flipped, ::-1]
    trimesh.Trimesh(mesh.vertices, faces).export(tmp_path / "wrong.stl")
    right, wrong = (look(tmp_path / name, 20, 30, LIT) for name in ("right.stl", "wrong.stl"))
    np.testing.assert_allclose(wrong.depth, right.depth, atol=1e-3)


def test_a_sheet_shows_from_behind(tmp_path):
    quadrant_texture().save(tmp_path / "skin.png")
    behind = look(write_obj(tmp_path, TRIANGLES), 180)
    assert_colors(behind, np.array(QUADRANTS)[[1, 0, 3, 2]])


def test_edges_stay_sharp_and_curves_smooth(tmp_path):
    trimesh.creation.cylinder(1, 2, sections=24).export(path := tmp_path / "can.stl")
    picture = look(path, 0, 30, "[light]\nspecular = 0\n" + LIT).view.picture[..., 0].astype(int)
    assert np.ptp(picture[10:16, 26:38]) == 0  # the lid
    assert np.abs(np.diff(picture[32, 20:44])).max() <= 5  # the wall


def test_a_dense_scan_has_no_holes(tmp_path):
    ball = trimesh.creation.icosphere(7)
    ball.export(path := tmp_path / "ball.ply")
    trimesh.creation.icosphere(3).export(tmp_path / "coarse.ply")
    dense, coarse = look(path), look(tmp_path / "coarse.ply")
    assert len(ball.faces) > 300_000
    assert dense.mask[14:50, 14:50].all()
    assert dense.mask.sum() == pytest.approx(coarse.mask.sum(), rel=0.02)


def test_a_mesh_too_big_for_one_shape_is_whole(tmp_path):
    trimesh.creation.icosphere(6).export(path := tmp_path / "ball.ply")
    with open_source(scene(path), size=256) as table:
        assert table.stage.client.getNumBodies() > 2
        for angle in (0, 180):
            assert table.capture_truth(angle).mask[100:412, 100:412].all()


@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "glb", "gltf", "dae", "urdf"])
@pytest.mark.parametrize("junk", [b"", b"<html>Not found</html>\n" * 9, bytes(range(256)) * 5])
def test_junk_is_refused(tmp_path, suffix, junk):
    (path := tmp_path / f"junk.{suffix}").write_bytes(junk)
    with pytest.raises(InputError, match=rf"junk\.{suffix}") as refusal:
        open_source(path)
    assert "No module" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "ply", "ply_ascii", "glb", "dae"])
def test_a_file_cut_short_is_refused(tmp_path, kind):
    mesh = trimesh.creation.icosphere(2)
    data = (
        mesh.export(None, "ply", encoding="ascii")
        if kind == "ply_ascii"
        else mesh.export(None, kind)
    )
    data = data.encode() if isinstance(data, str) else data
    (path := tmp_path / f"ball.{kind[:3]}").write_bytes(data[: len(data) * 9 // 10])
    with pytest.raises(InputError, match="cut short") as refusal:
        open_source(path)
    assert kind != "stl" or "declares 320 faces, and 287 are there" in str(refusal.value)


@pytest.mark.parametrize("ending", [b"\r\n", b"\x1a", bytes(500)])
def test_a_binary_stl_may_be_padded(tmp_path, ending):
    (path := tmp_path / "padded.stl").write_bytes(wedge().export(None, "stl") + ending)
    (read,) = read_mesh(path, resolver.AssetResolver()).surfaces
    assert np.allclose(read.corners, wedge().triangles)


def test_an_stl_cut_short_in_its_second_solid_is_refused(tmp_path):
    text = wedge().export(None, "stl_ascii")
    (path := tmp_path / "two.stl").write_text(text + text[: len(text) // 2])
    with pytest.raises(InputError, match="cut short"):
        open_source(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SQUARE, "point cloud"),
        ("v 0 0 0\nv 1 1 1\nv 2 2 2\nf 1 2 3\n", "no faces"),
        (SQUARE.replace("-1", "nan", 1) + TRIANGLES, "not finite"),
        (SQUARE + "f 1/1 2/2 9/3\n", "cannot be read"),
        (SQUARE.replace("-1", "-1,5") + TRIANGLES, "cannot be read"),
        (SQUARE + TRIANGLES + "v 9e3 0 0\nv 9e3 1 0\nv 9e3 0 1\nf 5/1 6/1 7/1", "stray faces"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_an_obj_with_nothing_to_show_says_why(tmp_path, text, cause):
    (path := tmp_path / "bad.obj").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_source(path)


def test_an_obj_that_counts_from_0_is_refused(tmp_path):
    with pytest.raises(InputError, match="counts from 1"):
        open_source(write_obj(tmp_path, "f 0 1 2\nf 0 2 3\n"))


def test_too_many_faces_or_bytes_are_refused_before_parsing(tmp_path, monkeypatch):
    count = surface.MAX_FACES + 1
    (tmp_path / "a.ply").write_text(f"ply\nformat ascii 1.0\nelement face {count}\nend_header\n")
    (tmp_path / "b.obj").write_text("v 0 0 0" + "\nf 1 1 1" * count)
    (tmp_path / "c.stl").write_bytes(b"solid".ljust(80) + struct.pack("<I", count))
    os.truncate(tmp_path / "c.stl", 84 + 50 * count)
    monkeypatch.delattr(trimesh, "load_scene")
    for name in ("a.ply", "b.obj", "c.stl"):
        with pytest.raises(InputError, match="2,000,001 faces, and the limit is 2,000,000"):
            open_source(tmp_path / name)
    os.truncate(tmp_path / "c.stl", resolver.MAX_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 500 MB"):
        open_source(tmp_path / "c.stl")


def test_source_files_are_enough_to_open_it_elsewhere(tmp_path):
    (home := tmp_path / "home" / "model").mkdir(parents=True)
    quadrant_texture().save(home.parent / "skin.png")
    (home / "notes.txt").write_text("not needed")
    files = source_files(scene(write_obj(home, QUAD, "../skin.png")))
    assert [file.name for file in files] == ["scene.toml", "square.obj", "m.mtl", "skin.png"]
    (away := tmp_path / "away" / "model").mkdir(parents=True)
    for file in files:
        file.rename(away.parent / file.relative_to(home.parent))
    assert_colors(look(away / "square.obj"), QUADRANTS)
    assert source_files(builtin_scenes()["duck"]) == [builtin_scenes()["duck"]]


@pytest.mark.parametrize(
    ("name", "color"),
    [
        ("BUNNY_RACER/model.obj", (110, 170, 20)),
        ("SCHOOL_BUS/model.obj", (190, 140, 20)),
        ("Schleich_Hereford_Bull/model.obj", (120, 65, 35)),
        ("spot/spot_triangulated.obj", (255, 238, 230)),
        ("mug.urdf", (105, 10, 15)),
        ("mustard_bottle/textured.obj", (195, 160, 35)),
        ("linemod_cat/obj_06.ply", (215, 125, 140)),
        ("milk_truck/CesiumMilkTruck.glb", (108, 173, 223)),
        ("squirrel/squirrel.stl", CLAY),
    ],
)
def test_real_meshes_show_their_colours(shared, tmp_path, caplog, name, color):
    (path := tmp_path / "real.toml").write_text(
        f"object.mesh = '{shared}/data/meshes/{name}'{FLAT}"
    )
    with open_source(path, size=64) as table:
        truth = table.capture_truth(20)
    assert (np.abs(truth.view.picture[truth.mask] - color).max(axis=1) < 35).mean() > 0.03
    assert not caplog.text
