"""A damaged file gives a picture or an InputError, and nothing else."""

import random
import re
from contextlib import suppress

import pytest

from active_vision import InputError, open_source
from tests.turntables.simulated.samples import FLAT, QUAD, SQUARE, wedge
from tests.turntables.simulated.test_features import Gltf
from tests.turntables.simulated.test_urdf import joint, link, robot

WORDS = ["", "0", "-1", "3", "0.5", "1e30", "1e-30", "99999999999", "nan", "inf", "null", "true"]
WORDS += ["[]", "{}", '""', "\n", "\0", "é", "/", "#"]


@pytest.fixture
def folder(tmp_path):
    gltf = Gltf(tmp_path)
    gltf.sampler["wrapS"] = 33071
    gltf.texture["extensions"] = {"KHR_texture_transform": {"scale": [2, 2], "rotation": 1}}
    gltf.save()
    (tmp_path / "a.mtl").write_text(
        "newmtl a\nKd 1 0 0\nnewmtl b\nmap_Kd -s 2 2 -clamp on skin.png"
    )
    faces = f"usemtl a\nf -4 -3 -1\nusemtl b\n{QUAD}"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{SQUARE}{faces}")
    wedge().export(tmp_path / "a.dae")
    wedge().export(tmp_path / "a.ply", encoding="ascii")
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    mesh = link("b", '<mesh filename="a.obj" scale="1 2 1"/>')
    robot(tmp_path, link("a", extra=red), mesh, joint("a", "b", 'xyz="1 0 0" rpy="0 1 0"'))
    camera = "[camera]\nfov = 30\nfill = 0.9\naspect = 1.5\nelevation = 10"
    (tmp_path / "a.toml").write_text(f'[object]\nmesh = "a.obj"\nup = "y"\nturn = 9{FLAT}{camera}')
    return tmp_path


@pytest.mark.parametrize(
    "name", ["a.obj", "a.mtl", "a.gltf", "a.dae", "a.ply", "robot.urdf", "a.toml"]
)
def test_a_damaged_file_opens_or_is_refused(folder, name):
    text, chance, opened = (folder / name).read_text(), random.Random(0), 0
    spans = [word.span() for word in re.finditer(r"[-\w.]+", text)]
    for _ in range(60):
        start, end = chance.choice(spans)
        word = chance.choice([*WORDS, text[slice(*chance.choice(spans))]])
        (folder / name).write_text(text[:start] + word + text[end:], "utf-8")
        with (
            suppress(InputError),
            open_source(folder / name.replace("mtl", "obj"), size=8) as table,
        ):
            assert table.capture(30).picture.shape[2] == 3
            opened += 1
    assert opened
