"""What glTF, COLLADA and MTL files can say beyond a plain textured mesh."""

import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pybullet_data
import pytest

from active_vision import InputError, open_source
from active_vision.turntables.simulated.meshes import read_mesh
from active_vision.turntables.simulated.resolver import AssetResolver
from active_vision.turntables.simulated.surface import area_vectors
from tests.turntables.simulated.samples import (
    BLUE,
    GREEN,
    QUADRANTS,
    RED,
    SQUARE,
    TRIANGLES,
    YELLOW,
    assert_colors,
    look,
    quadrant_texture,
    wedge,
)

POINTS = np.float32([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
UV = np.float32([(0, 1), (1, 1), (1, 0), (0, 0)])
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648


class Gltf:
    """A square with the four-coloured texture, for a test to alter."""

    def __init__(self, folder):
        quadrant_texture().save(folder / "skin.png")
        self.path, self.texture, self.sampler = folder / "a.gltf", {"index": 0}, {}
        self.part = {"material": 0}
        self.header = {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [self.part]}],
            "materials": [{"pbrMetallicRoughness": {"baseColorTexture": self.texture}}],
            "textures": [{"source": 0, "sampler": 0}],
            "samplers": [self.sampler],
            "images": [{"uri": "skin.png"}],
        } | {key: [] for key in ("buffers", "bufferViews", "accessors")}
        self.attributes = {"POSITION": self.add(POINTS), "TEXCOORD_0": self.add(UV)}
        self.part |= {"attributes": self.attributes, "indices": self.add([0, 1, 2, 0, 2, 3])}

    def add(self, values, **fields):
        values = np.uint16(values) if isinstance(values, list) else values
        index, size = len(self.header["buffers"]), {"byteLength": values.nbytes}
        uri = "data:application/octet-stream;base64," + base64.b64encode(values.tobytes()).decode()
        self.header["buffers"].append(size | {"uri": uri})
        self.header["bufferViews"].append(size | {"buffer": index})
        fields["componentType"] = {"B": 5121, "h": 5122, "H": 5123, "f": 5126}[values.dtype.char]
        fields["type"] = f"VEC{values.shape[1]}" if values.ndim > 1 else "SCALAR"
        self.header["accessors"].append(fields | {"bufferView": index, "count": len(values)})
        return index

    def save(self):
        self.path.write_text(json.dumps(self.header))
        return self.path


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path)


def corners(path):
    return np.concatenate([each.corners for each in read_mesh(path, AssetResolver()).surfaces])


@pytest.mark.parametrize("has_base", [True, False])
def test_a_sparse_accessor_replaces_values(gltf, has_base):
    at, values = gltf.add([1, 2]), gltf.add(np.float32([(2, 0, 0), (1, 3, 0)]))
    gltf.header["accessors"][0]["sparse"] = {
        "count": 2,
        "indices": {"bufferView": at, "componentType": 5123},
        "values": {"bufferView": values},
    }
    if not has_base:
        del gltf.header["accessors"][0]["bufferView"]
    assert corners(gltf.save())[0].tolist() == [[0, 0, 0], [2, 0, 0], [1, 3, 0]]


def test_default_morph_weights_shape_the_mesh(gltf):
    gltf.part["targets"] = [{"POSITION": gltf.add(POINTS)}]
    gltf.header["meshes"][0]["weights"] = [0.5]
    assert corners(gltf.save()).max() == 1.5


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3]), (6, None)])
def test_strips_and_fans(gltf, mode, order):
    gltf.part |= {"mode": mode, "indices": gltf.add(order or [0])}
    if not order:
        del gltf.part["indices"]
    gltf.header["meshes"][0]["primitives"].insert(0, {"mode": 1, "attributes": {"POSITION": 0}})
    assert area_vectors(corners(gltf.save())).tolist() == [[0, 0, 1]] * 2
    assert_colors(look(gltf.path), QUADRANTS)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
def test_normalised_integer_coordinates(gltf, dtype):
    for name, values in {"TEXCOORD_0": UV, "POSITION": POINTS}.items():
        gltf.attributes[name] = gltf.add(dtype(values * np.iinfo(dtype).max), normalized=True)
    gltf.header["extensionsRequired"] = ["KHR_mesh_quantization"]
    assert_colors(look(gltf.save()), QUADRANTS)
    assert corners(gltf.path).max() == 1


def test_a_texture_may_use_the_second_coordinates(gltf):
    gltf.attributes["TEXCOORD_1"], gltf.texture["texCoord"] = gltf.add(1 - UV), 1
    assert_colors(look(gltf.save()), QUADRANTS[::-1])


@pytest.mark.parametrize(
    ("wrap", "shift", "colors"),
    [
        ((REPEAT, REPEAT), (1, -1), QUADRANTS),
        ((CLAMP, REPEAT), (1, 1), [GREEN, GREEN, YELLOW, YELLOW]),
        ((REPEAT, CLAMP), (1, -2), [RED, GREEN, RED, GREEN]),
        ((MIRROR, CLAMP), (1, 0), [GREEN, RED, YELLOW, BLUE]),
        ((MIRROR, MIRROR), (2, -1), [BLUE, YELLOW, RED, GREEN]),
    ],
)
def test_wrap_modes(gltf, wrap, shift, colors):
    gltf.sampler |= dict(zip(("wrapS", "wrapT"), wrap, strict=True))
    gltf.attributes["TEXCOORD_0"] = gltf.add(UV + np.float32(shift))
    assert_colors(look(gltf.save()), colors)


@pytest.mark.parametrize(
    ("transform", "colors"),
    [
        ({"offset": [0.5, 0]}, [GREEN, RED, YELLOW, BLUE]),
        ({"scale": [1, 0.5]}, [RED, GREEN, RED, GREEN]),
        ({"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5]}, BLUE),  # the lower left
    ],
)
def test_a_texture_transform(gltf, caplog, transform, colors):
    gltf.texture["extensions"] = {"KHR_texture_transform": transform}
    gltf.header["extensionsRequired"] = ["KHR_texture_transform"]
    assert_colors(look(gltf.save()), colors)
    assert not caplog.text


@pytest.mark.parametrize(
    ("tints", "colors"),
    [
        ([RED] * 4, [RED, (0, 0, 0), (0, 0, 0), RED]),
        (
            [(0, 0, 0), (255,) * 3, (255,) * 3, (0, 0, 0)],
            [(64, 0, 0), (0, 191, 0), (0, 0, 64), (191, 191, 0)],
        ),
    ],
)
def test_vertex_colours_multiply_the_texture(gltf, tints, colors):
    gltf.attributes["COLOR_0"] = gltf.add(np.uint8(tints), normalized=True)
    assert_colors(look(gltf.save()), colors, tolerance=12)


@pytest.mark.parametrize(
    ("key", "name"),
    [("extensionsRequired", "VENDOR_curved_faces"), ("extensionsUsed", "EXT_mesh_gpu_instancing")],
)
def test_an_extension_that_cannot_be_drawn_is_refused_by_name(gltf, key, name):
    gltf.header[key] = [name]
    with pytest.raises(InputError, match=name):
        open_source(gltf.save())


@pytest.mark.parametrize(
    ("options", "colors"),
    [
        ("-s 1 0.5 1", [BLUE, YELLOW] * 2),
        ("-o 0.5", [GREEN, RED, YELLOW, BLUE]),
        ("-o 1 0 0 -clamp on", [GREEN, GREEN, YELLOW, YELLOW]),
    ],
)
def test_an_mtl_moves_and_clamps_its_texture(tmp_path, options, colors):
    quadrant_texture().save(tmp_path / "skin.png")
    (tmp_path / "m.mtl").write_text(f"newmtl skin\nmap_Kd {options} skin.png")
    (path := tmp_path / "a.obj").write_text(f"mtllib m.mtl\n{SQUARE}{TRIANGLES}")
    assert_colors(look(path), colors)


def test_a_skinned_collada_mesh_stands_in_its_bind_pose(tmp_path):
    text = wedge().export(file_type="dae").decode()
    shape = text.split('<instance_geometry url="')[1].split('"')[0]
    skin = (
        f'<library_controllers><controller id="skin"><skin source="{shape}"><bind_shape_matrix>'
        "2 0 0 5 0 2 0 0 0 0 2 0 0 0 0 1</bind_shape_matrix></skin></controller>"
        "</library_controllers><scene>"
    )
    text = text.replace(f'url="{shape}"', 'url="#skin"').replace("<scene>", skin)
    (path := tmp_path / "a.dae").write_text(
        text.replace("instance_geometry", "instance_controller")
    )
    np.testing.assert_allclose(corners(path), 2 * wedge().triangles + (5, 0, 0), atol=1e-5)


def test_a_clamped_collada_texture_is_refused_only_where_it_matters(tmp_path):
    folder = Path(pybullet_data.getDataPath())
    text = (
        (folder / "duck.dae")
        .read_text()
        .replace("<minfilter>", "<wrap_s>CLAMP</wrap_s><minfilter>")
    )
    shutil.copy(folder / "duckCM.png", tmp_path)
    (path := tmp_path / "duck.dae").write_text(text)
    assert len(corners(path)) > 4000
    path.write_text(re.sub(r'(map1-array" count="\d+">)\s*\S+', r"\g<1>3", text))
    with pytest.raises(InputError, match="wrap mode CLAMP"):
        corners(path)
