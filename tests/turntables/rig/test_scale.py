"""No wrong scale or slip that the pictures show ends in a finished run. A sound rig finishes."""

from functools import cache

import numpy as np
import pytest

from active_vision import RunError, explore, open_source
from active_vision.turntables.rig import check_rig
from tests.turntables.rig.objects import FOURFOLD, LOPSIDED, ONE_MARK, drum
from tests.turntables.rig.virtual import H264

FAST = {"speed": 2000}
TEETH = drum(folds=12)


def marked_gear(angle):
    """Twelve teeth, and one spot that is hidden between 70 and 290 degrees."""
    picture = TEETH(angle)
    if np.cos(np.radians(angle)) > 0.35:
        column = round(32 - 22 * np.sin(np.radians(angle)))
        picture[20:25, column - 2 : column + 3] = 0
    return picture


@cache
def filmed(name):
    """A built-in scene, blended between renders five degrees apart."""
    with open_source(name, size=40) as scene:
        frames = np.array([scene.capture(angle).picture for angle in range(0, 365, 5)], float)

    def picture(angle):
        index, share = divmod(angle % 360 / 5, 1)
        return (1 - share) * frames[int(index) % 72] + share * frames[int(index) % 72 + 1]

    return picture


def scan(world, on_capture=None, table=FAST, policy="even", **options):
    plan = {"views": 6} if policy == "even" else {}
    rig = world.open({"settle": 0}, table, **options)
    return explore(rig, 0.1, policy, on_capture=on_capture, **plan)


@pytest.mark.parametrize(
    ("name", "gear"),
    [("toadstool", 2), ("rocket", 1.5), ("gear", 12 / 11), ("gear", 2), ("gear", 3), ("duck", 0.5)],
)
def test_a_wrong_scale_stops_the_scan_of_a_built_in_scene(world, name, gear):
    with pytest.raises(RunError, match="units_per_degree"):
        scan(world(filmed(name), gear=gear, lag=0))


@pytest.mark.parametrize("gear", [1 / 16, 0.2, 1 / 3, 0.5, 0.97, 1.01, 12 / 11, 1.5, 2, 3, 16])
@pytest.mark.parametrize(("scene", "policy"), [(LOPSIDED, "doubling"), (marked_gear, "even")])
def test_whole_multiples_and_fractions_of_the_scale_stop_the_scan(world, scene, policy, gear):
    with pytest.raises(RunError, match="units_per_degree"):
        scan(world(scene, gear=gear, lag=0), policy=policy)


@pytest.mark.parametrize("start", [0, 90, 180, 270])
def test_extra_turns_are_found_from_one_mark_on_a_plain_object(world, start):
    with pytest.raises(RunError, match="too fast"):
        scan(world(lambda angle: ONE_MARK(angle + start), gear=1 / 3, lag=0))


@pytest.mark.parametrize("slip", [-30, 90])
@pytest.mark.parametrize("start", [0, 180, 240])
def test_a_slip_by_whole_teeth_stops_the_scan(world, slip, start):
    def on_capture(capture, view):
        world.angle += slip * (round(view.angle) == 180)

    world = world(lambda angle: marked_gear(angle + start), lag=0)
    with pytest.raises(RunError, match="slipped"):
        scan(world, on_capture)


@pytest.mark.parametrize("folds", [2, 3, 8, 24])
def test_a_symmetric_object_finishes_and_the_result_says_what_is_unproved(world, folds):
    run = scan(world(drum(folds=folds), noise=0.02, backlash=2, vibration=1))
    assert "never passed `rig check`" in run.source["notes"][0]


@pytest.mark.parametrize("start", [0, 50, 100])
def test_two_opposite_marks_on_a_plain_object_are_not_taken_for_extra_turns(world, start):
    scene = drum(lambda angle: 70 < angle % 180 < 85, folds=2)
    assert len(scan(world(lambda angle: scene(angle + start), lag=0)).captures) == 6


def test_a_change_in_the_background_is_not_taken_for_a_slip(world):
    def with_a_cup(angle):
        picture = LOPSIDED(angle)
        picture[42:46, 4:12] = 240
        return picture

    world = world(LOPSIDED)
    assert len(scan(world, world.when(3, scene=with_a_cup)).captures) == 6


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_scan_through_h264_finishes(world, by_hand):
    run = scan(world(LOPSIDED, h264=H264(LOPSIDED(0).shape), by_hand=by_hand))
    assert len(run.captures) == 6
    assert ("by hand" in run.source["notes"][0]) == by_hand


def test_a_passed_check_holds_for_its_own_settings_until_one_fails(world, tmp_path):
    record, camera = tmp_path / "rig.checked", {"device": "rtsp://me:hunter2@camera.test/live"}
    world = world(LOPSIDED, lag=0)

    def notes(**table):
        rig = world.open(camera, FAST | table, record)
        return explore(rig, 0.1, "even", views=4).source["notes"]

    assert notes()
    assert not check_rig(world.open(camera, FAST, record)).problems
    assert "hunter2" not in record.read_text()
    world.scene = FOURFOLD
    assert not notes()
    assert not notes(step=2)
    assert notes(units_per_degree=0.5)  # half a turn, which these pictures cannot show
    world.scene, world.gear = LOPSIDED, 2
    assert check_rig(world.open(camera, FAST, record)).problems
    assert not record.exists()
