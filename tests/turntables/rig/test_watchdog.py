"""No stale frame, frozen camera or jam ends in a finished run, and no honest object is refused."""

import math
from contextlib import nullcontext

import numpy as np
import pytest

from active_vision import RunError, explore
from tests.turntables.rig import objects
from tests.turntables.rig.objects import LOPSIDED, PLAIN, angle_error


def scan(rig, on_capture=None, views=8):
    return explore(rig, 0.05, "even", views=views, on_capture=on_capture)


@pytest.mark.parametrize("lag", [0, 0.3, 2.5])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_captures_are_fresh_and_settled_at_default_settings(world, lag, noise):
    world = world(LOPSIDED, lag=lag, noise=noise, vibration=3)
    rig = world.open()
    for angle in (0, 1, 2, 40, 41, 300, 20):
        view = rig.capture(angle)
        assert view.angle == pytest.approx(angle, abs=0.06)
        assert angle_error(LOPSIDED, view.picture, angle) <= 0.5
    assert lag <= rig.scanner.lag <= lag + 0.4


@pytest.mark.parametrize("scene", [LOPSIDED, PLAIN])
def test_drift_that_burns_out_highlights_is_not_taken_for_motion(world, scene):
    def glossy(angle):
        picture = scene(angle)
        picture[2:6, 20:40:2] = 250
        return picture

    world = world(glossy, lag=0.9, noise=0, gain=lambda time: 1.1 + 0.2 * math.sin(time / 3))
    scan(world.open(table={"speed": 360}, featureless=scene is PLAIN), world.when(0))
    assert scene is PLAIN or max(angle_error(glossy, v.picture, v.angle) for v in world.seen) < 0.5


@pytest.mark.parametrize("fault", [{"lag": 1.1}, {"stall": 2.5}])
def test_a_lag_that_grows_in_mid_scan_is_followed(world, fault):
    world = world(LOPSIDED, lag=0.8 if "stall" in fault else 0.2, jpeg=80)
    scan(world.open(table={"speed": 90}), world.when(3, **fault))
    assert max(angle_error(LOPSIDED, v.picture, v.angle) for v in world.seen) <= 0.25


@pytest.mark.parametrize("lag", [3, 8])
def test_a_lag_that_leaps_beyond_all_patience_stops_the_run(world, lag):
    world = world(LOPSIDED, lag=0.1)
    with pytest.raises(RunError):
        scan(world.open(), world.when(3, lag=lag))


def test_a_passer_by_does_not_shorten_the_wait(world):
    world = world(LOPSIDED, lag=1.5)
    rig = world.open(table={"speed": 360})
    for angle in range(0, 100, 10):  # someone crosses the picture as each move begins
        world.scene = lambda a, t=world.now: LOPSIDED(a + 90 * (t < world.now < t + 0.3))
        assert angle_error(LOPSIDED, rig.capture(angle).picture, angle) <= 0.25


@pytest.mark.parametrize("lag", [1, 2, 3])
def test_a_stream_that_holds_its_first_frame_while_it_lags_still_settles(world, lag):
    rig = world(LOPSIDED, lag=lag, held=lag, noise=0.02).open()
    assert rig.noise == pytest.approx(0.02, rel=0.1)
    assert angle_error(LOPSIDED, rig.capture(30).picture, 30) <= 0.25


def test_a_longer_lag_can_be_declared(world):
    view = world(LOPSIDED, lag=4.5).open({"lag": 5}).capture(30)
    assert angle_error(LOPSIDED, view.picture, 30) <= 0.25


FAULTS = [{"seized": True}, {"freeze": "exact"}, {"freeze": "noisy"}]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("after", [0, 1, 4, 7, 8])
def test_a_jam_or_a_freeze_stops_the_run_whenever_it_comes(world, fault, after):
    world = world(LOPSIDED, vibration=1, **(fault if after == 0 else {}))
    with pytest.raises(RunError, match="frozen"):
        scan(world.open(table={"speed": 360}), world.when(after, **fault))


@pytest.mark.parametrize("scene", ["LOPSIDED", "PLAIN_IN_THE_MIDDLE", "FOURFOLD"])
@pytest.mark.parametrize("jam", [2, 93, 181, 310, 357])
def test_an_obstacle_that_blocks_only_forward_turns_stops_the_run(world, scene, jam):
    world = world(getattr(objects, scene), jam=jam)
    with pytest.raises(RunError, match="jammed"):
        explore(world.open(table={"speed": 360}), 0.15, "doubling")


def test_a_jam_is_noticed_within_a_few_degrees(world):
    world = world(LOPSIDED, jam=10)
    with pytest.raises(RunError, match="jammed"):
        explore(world.open(), 0.05, "every")
    assert max(world.targets) <= 16


@pytest.mark.parametrize("fault", [{"seized": True}, {"freeze": "noisy"}])
def test_a_fault_that_passes_still_stops_the_run(world, fault):
    world = world(LOPSIDED)
    rig = world.open()
    rig.capture(0)
    vars(world).update(fault)
    rig.capture(4)
    vars(world).update(seized=False, freeze=None)
    with pytest.raises(RunError, match="not what it was"):
        rig.capture(8)
        rig.confirm()


@pytest.mark.parametrize(("angle", "frozen_at"), [(4, 0), (60, 30)])
@pytest.mark.parametrize("last", [False, True])
def test_a_freeze_that_spoils_one_capture_stops_the_run(world, angle, frozen_at, last):
    world = world(LOPSIDED)
    rig = world.open()
    rig.capture(0)
    world.scene = lambda true: LOPSIDED(min(true, frozen_at))
    rig.capture(angle)
    world.scene = LOPSIDED
    with pytest.raises(RunError, match="not what it was"):
        rig.confirm() if last else rig.capture(2 * angle)


@pytest.mark.parametrize(
    "scene", ["PLAIN_AT_FIRST", "PLAIN_IN_THE_MIDDLE", "ONE_MARK", "FOURFOLD", "FAINT"]
)
@pytest.mark.parametrize("plan", [{"policy": "doubling"}, {"policy": "even", "views": 4}])
def test_a_plain_faint_or_symmetric_object_is_not_refused(world, scene, plan):
    world = world(getattr(objects, scene), backlash=3, gain=lambda t: 1 + 0.1 * math.sin(t / 5))
    run = explore(world.open(), 0.06, on_capture=world.when(0), **plan)
    assert len(run.captures) >= 4
    for view in world.seen:  # the platter was at rest, within half the backlash of its zero
        truths = (world.scene(view.angle + shift) for shift in (-1.5, 0, 1.5))
        assert max(np.corrcoef(t.ravel(), view.picture.ravel())[0, 1] for t in truths) > 0.97


def test_a_featureless_object_needs_the_users_word(world, caplog):
    world = world(PLAIN)
    with pytest.raises(RunError, match="--featureless"):
        scan(world.open(table={"speed": 360}))
    assert len(scan(world.open(featureless=True)).salient) == 1
    assert "hides a jammed table" in caplog.text


@pytest.mark.parametrize(
    ("scene", "fault"), [(PLAIN, {"freeze": "exact"}), (LOPSIDED, {"seized": True})]
)
def test_the_word_featureless_does_not_excuse_a_fault_that_shows(world, scene, fault):
    world = world(scene)
    with pytest.raises(RunError, match="frozen"):
        scan(world.open(featureless=True), world.when(3, **fault))


def test_a_picture_that_never_settles_stops_the_run(world):
    world = world(LOPSIDED)
    rig = world.open()
    world.scene = lambda angle: LOPSIDED(100 * world.now)
    with pytest.raises(RunError, match="does not settle"):
        rig.capture(0)


def test_a_person_is_asked_for_no_needless_turn(world):
    world = world(LOPSIDED, by_hand=True, lag=0.6)
    scan(world.open(), world.when(0), views=4)
    assert world.targets[:4] == [0, 90, 180, 270]
    assert len(world.targets) == 6  # one swing proves that the camera was alive to the end
    assert max(angle_error(LOPSIDED, v.picture, v.angle) for v in world.seen) == 0


@pytest.mark.parametrize("after", [0, 3, 7])
def test_a_frozen_camera_stops_a_scan_by_hand(world, after):
    world = world(LOPSIDED, by_hand=True, freeze=None if after else "noisy")
    with pytest.raises(RunError, match="frozen"):
        scan(world.open(), world.when(after, freeze="noisy"))


@pytest.mark.parametrize("seized", [False, True])
def test_a_time_stamp_is_not_taken_for_motion(world, seized, caplog):
    def stamped(angle):
        picture = LOPSIDED(angle)
        picture[0:2, 3:6] = 60 * (int(world.now) % 5)
        return picture

    world = world(stamped, lag=1.6, seized=seized)
    with pytest.raises(RunError, match="jammed") if seized else nullcontext():
        scan(world.open(table={"speed": 360}), world.when(0))
    assert all(angle_error(LOPSIDED, v.picture, v.angle) <= 0.25 for v in world.seen)
    assert "time stamp" in caplog.text
