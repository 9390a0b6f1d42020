import numpy as np
import pytest

from active_vision import InputError, open_source
from active_vision.turntables.simulated.bullet import Client
from active_vision.turntables.simulated.meshes import read_mesh
from active_vision.turntables.simulated.resolver import AssetResolver
from tests.turntables.simulated.samples import (
    BLUE,
    QUADRANTS,
    RED,
    SQUARE,
    TRIANGLES,
    assert_colors,
    look,
    quadrant_texture,
)

BOX = '<box size="1 1 1"/>'


def link(name, geometry=BOX, extra="", tag="visual"):
    return f'<link name="{name}"><{tag}><geometry>{geometry}</geometry>{extra}</{tag}></link>'


def joint(parent, child, origin=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{child}" type="continuous">{ends}<origin {origin}/></joint>'


def robot(folder, *parts):
    (folder / "robot.urdf").write_text(f'<robot name="r">{"".join(parts)}</robot>')
    return folder / "robot.urdf"


def test_links_lie_where_pybullet_puts_them(tmp_path):
    path = robot(
        tmp_path,
        link("a"),
        link("b", '<sphere radius="0.3"/>'),
        link("c", '<cylinder radius="0.2" length="1"/>', '<origin xyz="0.5, 1, 2"/>'),
        joint("a", "b", 'xyz="1 2 3" rpy="0.3 -0.8 1.9"'),
        joint("b", "c", 'xyz="-1 0 2" rpy="1.1 0.4 -0.2"'),
    )
    client = Client()
    body = client.loadURDF(str(path))
    ball, rod = (client.getLinkState(body, index)[4:6] for index in (0, 1))
    expected = [(0, 0, 0), ball[0], client.multiplyTransforms(*rod, (0.5, 1, 2), (0, 0, 0, 1))[0]]
    client.close()
    centres = [each.corners.mean(axis=(0, 1)) for each in read_mesh(path, AssetResolver()).surfaces]
    np.testing.assert_allclose(centres, expected, atol=1e-4)


def test_named_and_inline_materials_show(tmp_path):
    path = robot(
        tmp_path,
        '<material name="red"><color rgba="1 0 0 1"/></material>',
        link("a", extra='<material name="red"/>'),
        link("b", extra='<material name=""><color rgba="0 0 1 1"/></material>', tag="collision"),
        joint("a", "b", 'xyz="1 0 0"'),
    )
    assert_colors(look(path), [RED, BLUE] * 2)


def test_a_mesh_is_found_in_its_package_and_keeps_its_texture(tmp_path):
    for folder in ("urdf", "meshes"):
        (tmp_path / folder).mkdir()
    (tmp_path / "meshes/square.obj").write_text(SQUARE + TRIANGLES)
    quadrant_texture().save(tmp_path / "meshes/skin.png")
    mesh = '<mesh filename="package://toy/meshes/square.obj" scale="-2 1 1"/>'
    grey = '<material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>'
    truth = look(robot(tmp_path / "urdf", link("a", mesh, grey)))
    assert_colors(truth, np.array(QUADRANTS)[[1, 0, 3, 2]])
    height, width = np.ptp(np.argwhere(truth.mask), axis=0) + 1
    assert width / height == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([link("a", '<mesh filename="arm.stl"/>')], "arm.stl, which is missing"),
        ([link("a", '<box size="${side} 1 1"/>')], "xacro"),
        ([link("a"), link("b"), joint("a", "b"), joint("b", "a")], "loop"),
        ([link("a", "<torus/>")], "cannot draw a torus"),
        (['<link name="a"/>'], "no faces"),
    ],
)
def test_a_broken_urdf_says_why(tmp_path, parts, cause):
    with pytest.raises(InputError, match=cause):
        open_source(robot(tmp_path, *parts))
