import numpy as np
import pytest

from active_vision.imaging.flow import dense_flow, sideways_flow, warp
from active_vision.imaging.joins import separation
from tests.turntables.recorded.filming import blotches

WALL = blotches(20, 20, (100, 100), 0) / np.float32(255)


@pytest.mark.parametrize("wall", [WALL, WALL[..., 0], WALL / 100, 500 + 900 * WALL[..., 0]])
def test_a_known_shift_is_found_and_undone_in_any_units(wall):
    first, second = wall[10:74, 10:90], wall[12:76, 7:87]
    flow = dense_flow(first, second)
    np.testing.assert_allclose(np.median(flow, axis=(0, 1)), [3, -2], atol=0.05)
    assert np.abs(warp(second, flow) - first)[4:-4, 4:-4].mean() < 0.01 * np.ptp(wall)


def test_motion_leaves_far_less_mismatch_than_another_picture():
    first, moved, other = WALL[:48, :48], WALL[:48, 2:50], WALL[50:98, 50:98]
    assert separation(first, first)[0] == pytest.approx(0.5 / 255)  # its floor
    assert separation(first, moved) == pytest.approx(separation(moved, first))
    assert separation(first, moved)[0] < 0.25 * separation(first, other)[0]


def test_every_shape_has_a_flow():
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (3, 128), (128, 3), (16, 400), (400, 17), *rng.integers(1, 130, (30, 2))]:
        first, second = rng.random((2, *shape), np.float32)
        flow = dense_flow(first, second)
        assert flow.shape == (*shape, 2) and np.isfinite(flow).all()
        black = 0 * first
        assert not warp(black, dense_flow(black, black)).any()


@pytest.mark.parametrize("stripes", [9, 16, 24])
@pytest.mark.parametrize("share", [0.1, 0.2])
def test_stripes_that_move_a_little_are_not_matched_one_stripe_further_on(stripes, share):
    def drum(turned):
        x = np.linspace(-1.6, 1.6, 96)
        around = np.arcsin(x.clip(-1, 1))
        paint = (0.55 + 0.4 * np.sin(stripes * around - 2 * np.pi * turned)) * np.cos(around)
        return np.tile(paint, (96, 1)).astype(np.float32)

    truth = 30 * 2 * np.pi * share / stripes  # pixels, at the middle of a drum of radius 30
    for phase in (0, 0.3, 0.7):
        found = sideways_flow(drum(phase), drum(phase + share))[:, 36:60, 0]
        assert np.abs(found - truth).max() < 1.5


def test_a_small_part_is_followed_farther_than_its_own_width():
    first, second = np.zeros((2, 128, 128), np.float32)
    first[40:90, 50:54] = second[40:90, 66:70] = 1
    assert sideways_flow(first, second)[64, 52, 0] == pytest.approx(16, abs=1)
