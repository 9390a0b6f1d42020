import math

import numpy as np
import pytest

from active_vision import InputError, explore
from active_vision.imaging.pictures import Crop
from tests.turntables.rig.objects import LOPSIDED, PLAIN, angle_error


def test_opening_measures_the_noise_and_moves_nothing(world):
    world = world(LOPSIDED, noise=0.02, gain=lambda time: 1 + 0.02 * time)
    assert world.open().noise == pytest.approx(0.02, rel=0.1)
    assert world.open(size=32).noise == pytest.approx(0.01, rel=0.1)
    assert world.targets == []


def test_warm_up_frames_are_discarded(world):
    world = world(LOPSIDED, gain=lambda time: min(max(time - 1.5, 0), 1))
    rig = world.open()
    assert world.now > 2.5
    assert rig.noise == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize(
    "drift",
    [
        {"gain": lambda time: 1 + 0.25 * math.sin(time / 4)},
        {"offset": lambda time: 0.08 * math.sin(time / 4)},
        {"gain": lambda time: 1 + np.array([0.15, 0, -0.15]) * math.sin(time / 4)},
    ],
)
@pytest.mark.parametrize("color", [False, True])
def test_drifting_brightness_does_not_grow_the_basis(world, drift, color):
    def images(**faults):
        rig = world(LOPSIDED, noise=0, **faults).open(color=color)
        captures = explore(rig, 0.02, "even", views=8).captures
        return np.moveaxis([np.atleast_3d(capture.image) for capture in captures], -1, 0)

    steady, drifting = images(), images(**drift)
    # All take the brightness of the first, so undo that one common change before comparing.
    for one, other in zip(steady, drifting, strict=True):
        fitted = np.polyval(np.polyfit(other[0].ravel(), one[0].ravel(), 1), other)
        assert np.sqrt(np.mean((fitted - one) ** 2)) < 0.003


def test_morph_explores_a_rig(world):
    run = explore(world(LOPSIDED, noise=0.005).open(), 0.02, "morph")
    assert run.dimension > 0
    assert run.shortfall is None
    assert run.eigenspace.n_samples_seen_ > len(run.captures) >= 8


def test_a_still_object_under_a_drifting_lamp_has_one_view(world):
    world = world(PLAIN, noise=0.002, offset=lambda time: 0.1 * math.sin(time / 4))
    assert explore(world.open(featureless=True), 0.005, "doubling").dimension == 1


def test_backlash_is_the_same_in_every_capture(world):
    world = world(LOPSIDED, backlash=6)
    rig, errors = world.open(), []
    for angle in (0, 30, 20, 19, 359, 200, 130):
        rig.capture(angle)
        errors.append((world.angle - angle + 180) % 360 - 180)
    assert np.ptp(errors) < 0.12


def test_a_negative_scale_reverses_the_motor(world):
    world = world(lambda angle: LOPSIDED(-angle), gear=2)
    view = world.open(table={"units_per_degree": -2}).capture(50)
    assert world.targets[-1] == -100
    assert angle_error(LOPSIDED, view.picture, 50) == 0


def test_crops(world):
    world = world(LOPSIDED)
    rig = world.open(crop=Crop(10, 8, 44, 32))
    assert rig.working_image(rig.capture(10)).shape == (32, 44)
    rig = world.open(crop="auto")
    assert rig.crop == pytest.approx((10, 8, 44, 32), abs=10)
    assert rig.working_image(rig.capture(10)).shape == (rig.crop.height, rig.crop.width)
    with pytest.raises(InputError, match="does not fit"):
        world.open(crop=Crop(0, 0, 500, 10))


@pytest.mark.parametrize("pose", [(math.nan,), (math.inf,), (0, 30)])
def test_an_impossible_pose_is_refused_before_any_move(world, pose):
    world = world(LOPSIDED)
    with pytest.raises(InputError):
        world.open().capture(*pose)
    assert world.targets == []
