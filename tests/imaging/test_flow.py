import numpy as np
import pytest

from active_vision.imaging.flow import dense_flow, warp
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
