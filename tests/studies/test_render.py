import csv
import json

import numpy as np
import pytest
import trimesh
from PIL import Image

from active_vision import InputError, RunError, Turntable, View, open_source
from active_vision.studies.render import render_views
from tests.turntables.simulated.samples import FLAT, RED, scene


class Dial(Turntable):
    """Offers a view every 30 degrees, as bright as its angle, and jams past `jam`."""

    step, jam = 30.0, 360

    def capture(self, angle, elevation=None):
        angle = round(angle / 30) * 30 % 360
        if angle > self.jam:
            raise RunError("jammed")
        return View(np.full((4, 6), angle // 2, np.uint8), angle)


def read_table(folder):
    with (folder / "views.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [(row["file"], float(row["angle"]), float(row["elevation"])) for row in rows]


def test_names_sort_by_angle_and_the_photo_reader_reads_them_back(tmp_path):
    progress = []
    with open_source("duck", size=16) as table:
        paths = render_views(
            table,
            tmp_path,
            step=22.5,
            masks=True,
            depth=True,
            poses=True,
            elevations=[40, 10],
            on_view=lambda *counts: progress.append(counts),
        )
        with open_source(tmp_path, size=16) as photos:
            assert np.array_equal(photos.capture(67.5, 40).picture, table.capture(67.5, 40).picture)
    assert paths == sorted(tmp_path.glob("*.png"))
    poses = [(22.5 * stop, elevation) for stop in range(16) for elevation in (10, 40)]
    assert read_table(tmp_path) == [
        (path.name, *pose) for path, pose in zip(paths, poses, strict=True)
    ]
    assert progress == [(done, 32) for done in range(1, 33)]


@pytest.mark.parametrize("aspect", [1.6, 0.75])
@pytest.mark.parametrize("up", ["z", "y"])
def test_a_known_point_lands_where_the_cameras_say(tmp_path, aspect, up):
    """A red bead over a block, in millimetres and far from the origin."""
    centre, radius = np.array([1030.0, -455.0, 255.0]), 2.5
    bead = trimesh.creation.icosphere(3, radius).apply_translation(centre)
    block = trimesh.creation.box((40, 30, 20)).apply_translation((1000, -500, 200))
    bead.visual.vertex_colors, block.visual.vertex_colors = RED, (0, 0, 255)
    (bead + block).export(mesh := tmp_path / "bead.ply")
    out = tmp_path / "views"
    with open_source(scene(mesh, f"[camera]\naspect = {aspect}{FLAT}"), up=up) as table:
        render_views(table, out, step=75, masks=True, depth=True, poses=True, elevations=[0, 20])

    cameras = json.loads((out / "cameras.json").read_text())
    assert cameras["width"] / cameras["height"] == pytest.approx(aspect)
    assert len(cameras["views"]) == 10
    for view in cameras["views"]:
        picture, mask = (
            np.asarray(Image.open(out / kind / view["file"])) for kind in ("", "masks")
        )
        depth = np.load(out / "depth" / view["file"].replace("png", "npy"))
        point = (view["extrinsics"] @ np.r_[centre, 1])[:3]
        x, y, _ = cameras["intrinsics"] @ point / point[2]
        found = np.argwhere(picture[..., 0] > 128).mean(axis=0)
        assert np.linalg.norm(found - (y, x)) < 0.25
        nearest = point * (1 - radius / np.linalg.norm(point))
        assert depth[round(y), round(x)] == pytest.approx(nearest[2], abs=0.15)
        assert np.array_equal(mask == 255, picture.any(axis=2))
        assert np.array_equal(mask == 255, depth > 0)


@pytest.mark.parametrize(
    ("step", "angles"),
    [(None, range(0, 360, 30)), (1, range(0, 360, 30)), (100, [0, 90, 210, 300])],
)
def test_any_turntable_is_rendered_at_the_angles_it_reaches(tmp_path, step, angles):
    paths = render_views(Dial(), tmp_path, step=step)
    assert [angle for _, angle, _ in read_table(tmp_path)] == list(angles)
    assert [Image.open(path).getpixel((0, 0)) for path in paths] == [angle // 2 for angle in angles]


def test_a_failure_keeps_what_was_captured(tmp_path):
    dial = Dial()
    dial.jam = 70
    with pytest.raises(RunError, match="jammed"):
        render_views(dial, tmp_path)
    assert [name for name, _, _ in read_table(tmp_path)] == ["000.png", "001.png", "002.png"]
    assert len(list(tmp_path.glob("*.png"))) == 3


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"masks": True}, "not simulated"),
        ({"elevations": [9]}, "one elevation"),
        ({"step": 0}, "step"),
    ],
)
def test_an_impossible_request_writes_nothing(tmp_path, request_, cause):
    with pytest.raises(InputError, match=cause):
        render_views(Dial(), tmp_path / "out", **request_)
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "000.png").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        render_views(Dial(), tmp_path)
    assert (tmp_path / "000.png").read_text() == "mine"


def test_a_recording_keeps_its_rings_and_offers_no_others(tmp_path):
    with open_source("duck", size=8) as table:
        render_views(table, tmp_path / "rings", step=90, elevations=[0, 30])
    with open_source(tmp_path / "rings") as photos:
        render_views(photos, tmp_path / "again")
        with pytest.raises(InputError, match="not 10"):
            render_views(photos, tmp_path / "out", elevations=[10])
    assert read_table(tmp_path / "again") == read_table(tmp_path / "rings")
    assert not (tmp_path / "out").exists()
