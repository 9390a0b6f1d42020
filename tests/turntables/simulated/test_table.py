import gc
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from active_vision import InputError, RunError, open_source
from active_vision.geometry import Pose
from active_vision.turntables.builtin import ASSETS, builtin_scenes
from tests.turntables.simulated.samples import FLAT, look, scene, wedge


@pytest.fixture(scope="module")
def robot():
    with open_source("robot", size=48) as table:
        yield table


def quiet(folder, name, **options):
    """A built-in scene without its noise."""
    path = folder / f"{name}.toml"
    path.write_text(builtin_scenes()[name].read_text() + "[sensor]\nnoise = 0\n")
    return open_source(path, **options)


def changed(first, second, by=12):
    return np.abs(first.picture.astype(int) - second.picture).max(axis=2) > by


@pytest.mark.parametrize("name", builtin_scenes())
def test_every_scene_shows_its_object_whole(name):
    with open_source(name, size=64) as table:
        assert (table.name, table.describe()["renderer"]) == (name, "tiny")
        for angle in (0, 100, 230):
            truth = table.capture_truth(angle)
            assert truth.view.picture.shape == (128, 128, 3)
            assert 0.08 < truth.mask.mean() < 0.6
            assert truth.mask.sum() == truth.mask[1:-1, 1:-1].sum()


@given(st.floats(-720, 720), st.floats(-90, 90))
def test_the_object_never_leaves_the_picture(robot, angle, elevation):
    truth = robot.capture_truth(angle, elevation)
    assert 0 <= truth.view.angle < 360
    assert truth.mask.sum() == truth.mask[1:-1, 1:-1].sum() > 300


@pytest.mark.parametrize("pose", [Pose(0, 15), Pose(77.7, 40), Pose(200, 0), Pose(301, 90)])
def test_a_view_equals_the_whole_scene_drawn_at_once(tmp_path, pose):
    with quiet(tmp_path, "train") as table:
        whole = table.stage.draw(pose, table.camera.frame, table=True, rider=True)
        error = np.abs(table.capture(*pose).picture.astype(int) - whole.picture).max(axis=2)
    # All that differs is the platter's rim, which is a polygon.
    assert (error[whole.mask > 0] > 8).mean() < 0.01


def test_the_object_rides_on_the_continuous_joint(robot):
    robot.capture(123)
    client, table = robot.stage.client, robot.stage.table
    assert client.getJointInfo(table, 0)[2] == client.api.JOINT_REVOLUTE
    assert client.getJointInfo(table, 0)[8] > client.getJointInfo(table, 0)[9]  # no limits
    assert np.degrees(client.getJointState(table, 0)[0]) == pytest.approx(123)
    rider = client.getBasePositionAndOrientation(table + 1)[1]
    assert np.degrees(client.getEulerFromQuaternion(rider)[2]) == pytest.approx(123)


def test_the_table_turns_counter_clockwise_seen_from_above(tmp_path):
    knob = trimesh.creation.box((1, 1, 1)).apply_translation((3, 0, 0))
    (trimesh.creation.box((7, 0.1, 0.1)) + knob).export(path := tmp_path / "arm.stl")
    for angle, side in [(0, (0, 1)), (90, (-1, 0)), (180, (0, -1))]:  # right, top, left
        offset = np.argwhere(look(path, angle, 90).mask).mean(axis=0) - 31.5
        np.testing.assert_allclose(offset / np.linalg.norm(offset), side, atol=0.1)


def test_a_pose_gives_one_picture_in_any_order_table_or_process(robot):
    first = robot.capture(10.3).picture
    with open_source("duck", size=16) as other, open_source("robot", size=48) as again:
        other.capture(5)
        again.capture(200, 60)
        assert np.array_equal(again.capture(370.3).picture, first)
    assert np.array_equal(robot.capture(10.3).picture, first)
    code = (
        "import sys, active_vision\n"
        "with active_vision.open_source('robot', size=48) as table:\n"
        "    sys.stdout.buffer.write(table.capture(10.3).picture.tobytes())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (first.tobytes(), b"")  # and PyBullet said nothing


@pytest.mark.parametrize("color", [False, True])
def test_the_stated_noise_is_what_the_working_image_holds(tmp_path, color):
    with open_source("vase", color=color) as noisy, quiet(tmp_path, "vase", color=color) as clean:
        first, second = (
            noisy.working_image(noisy.capture(angle)) - clean.working_image(clean.capture(angle))
            for angle in (0, 1)
        )
    assert first.std() == pytest.approx(noisy.noise, rel=0.03)
    assert abs(first.mean()) < 1e-4
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.03
    assert clean.noise == 0


def test_the_seed_changes_the_noise(tmp_path):
    wedge().export(path := tmp_path / "wedge.stl")
    one, two = (look(path, settings=f"[sensor]\nseed = {seed}").view for seed in (1, 2))
    assert changed(one, two, by=0).mean() > 0.9
    assert not changed(one, two).any()


def test_the_empty_table_is_the_view_without_its_object(robot):
    truth = robot.capture_truth(40)
    differs = changed(truth.view, robot.capture_empty(40), by=0)
    assert not differs[~truth.mask].any()
    assert differs[truth.mask].mean() > 0.99


def test_the_vase_and_the_gear_repeat(tmp_path):
    with quiet(tmp_path, "vase") as vase, quiet(tmp_path, "gear") as gear:
        assert changed(vase.capture(0), vase.capture(47)).mean() < 0.001
        mark = changed(gear.capture(0), gear.capture(90)).mean()
        assert 0.001 < mark < 0.01
        assert changed(gear.capture(0), gear.capture(15)).mean() > 0.05


def test_the_twins_differ_on_one_side_only(tmp_path):
    with quiet(tmp_path, "twin-a", size=48) as a, quiet(tmp_path, "twin-b", size=48) as b:
        telling = [t for t in range(0, 360, 10) if changed(a.capture(t), b.capture(t), 0).any()]
    assert 4 <= len(telling) <= 8
    assert np.ptp(telling) == 10 * (len(telling) - 1)


@pytest.mark.parametrize("optics", ["fov = 90\nfill = 1", "fov = 5\nfill = 0.3", "aspect = 0.5"])
def test_any_optics_show_the_far_side_too(tmp_path, optics):
    (mesh := wedge()).export(path := tmp_path / "wedge.stl")
    with open_source(scene(path, f"[camera]\n{optics}{FLAT}")) as table:
        for angle in (0, 110, 250):
            truth = table.capture_truth(angle, 30)
            seen = trimesh.transform_points(mesh.vertices, truth.extrinsics)
            pixels = (seen / seen[:, 2:]) @ table.camera.intrinsics[:2].T
            area = trimesh.convex.ConvexHull(pixels).volume
            assert truth.mask.sum() == pytest.approx(area, rel=0.02)


def test_opening_and_closing_leaks_no_python_objects():
    def held_after_visit():
        open_source(ASSETS / "vase.obj", size=8).close()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        held = [held_after_visit() for _ in range(5)]
    finally:
        tracemalloc.stop()
    assert held[-1] - held[2] < 100_000  # PyBullet, left alone, keeps 1 MB a visit


@pytest.mark.parametrize("pose", [(np.nan, 0), (0, 91), (0, np.nan)])
def test_an_impossible_pose_is_refused(robot, pose):
    with pytest.raises(InputError, match="no pose"):
        robot.capture(*pose)


def test_a_closed_table_says_so():
    table = open_source("vase", size=8)
    table.close()
    table.close()
    with pytest.raises(RunError, match="closed"):
        table.capture(0)


def test_a_pybullet_built_without_numpy_gives_the_same_views(monkeypatch):
    with open_source("duck", size=24) as table:
        expected, client = table.capture_truth(30), table.stage.client
        draw = client.getCameraImage

        def flat(*arguments, **settings):
            return [tuple(np.ravel(part).tolist()) for part in draw(*arguments, **settings)]

        monkeypatch.setattr(client, "getCameraImage", flat)
        found = table.capture_truth(30)
    assert np.array_equal(found.view.picture, expected.view.picture)
    assert np.array_equal(found.depth, expected.depth)


def test_a_missing_pybullet_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "pybullet", None)
    with pytest.raises(InputError, match="needs PyBullet"):
        open_source("duck")


def test_a_bare_obj_opens_without_the_libraries_that_are_slow_to_import():
    code = (
        "import sys, active_vision.turntables.simulated\n"
        "assert 'pybullet' not in sys.modules\n"
        "active_vision.open_source(sys.argv[1])\n"
        "assert not {'pydantic', 'scipy', 'trimesh'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code, ASSETS / "robot.obj"], check=True)
