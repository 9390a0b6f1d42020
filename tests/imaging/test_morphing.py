from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from active_vision.imaging.morphing import Correspondence
from tests.turntables.recorded.filming import blotches


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


def over_a_cross_fade(look, start, width, share=0.5):
    first, truth, second = (look(start + width * part) for part in (0, share, 1))
    view = Correspondence(first, second, width).between(first, second, share)
    return rms(view - truth) / rms(first + share * (second - first) - truth)


def drum(paint, height=96, width=96):
    """An upright cylinder, lit from the camera. `paint` takes radians round it and a height."""
    x, y = np.meshgrid(np.linspace(-1.6, 1.6, width), np.linspace(-1.6, 1.6, height))
    around = np.arcsin(x.clip(-1, 1))
    shade = np.cos(around) * (abs(y) < 1.2)
    return lambda angle: np.float32(paint(around - np.radians(angle), y) * shade)


def spots(around, y, fineness=1):
    waves = np.random.default_rng(0).normal(0, 4 * fineness, (3, 12, 1, 1))
    return 0.55 + 0.08 * np.sin(waves[0] * around + waves[1] * y + waves[2]).sum(axis=0)


@pytest.mark.parametrize("stripes", [9, 16, 24])
@pytest.mark.parametrize("share", [0.1, 0.2])
def test_stripes_that_move_a_little_are_not_matched_one_stripe_further_on(stripes, share):
    look = drum(lambda around, _: 0.55 + 0.4 * np.sin(stripes * around))
    for start in (0, 7, 11):
        first, truth, second = (look(start + 360 / stripes * share * t) for t in (0, 0.5, 1))
        view = Correspondence(first, second, 360 / stripes * share).between(first, second, 0.5)
        assert rms(view - truth) < 0.25 * rms(second - first)


def test_a_thin_part_is_followed_farther_than_its_own_width():
    def look(angle):
        picture, x = np.zeros((128, 128), np.float32), round(58 + 46 * np.radians(angle))
        picture[40:90, x : x + 4] = 1
        return picture

    assert over_a_cross_fade(look, -10, 20) < 0.5


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("shape", [(64, 64), (72, 128), (300, 200)])
def test_a_turning_drum_is_followed_at_any_size_and_in_either_direction(shape, share):
    look = drum(spots, *shape)
    assert over_a_cross_fade(look, 0, 20, share) < 0.5
    assert over_a_cross_fade(lambda angle: look(-angle), 0, 20, share) < 0.5


def test_detail_too_fine_for_the_networks_is_aligned_too():
    assert over_a_cross_fade(drum(lambda *at: spots(*at, fineness=6), 600, 600), 0, 8) < 0.3


def test_the_view_near_an_end_is_that_picture_and_units_change_nothing():
    first, second = map(drum(spots), (0, 30))
    flows = Correspondence(first, second, 30)
    assert rms(flows.between(first, second, 1e-6) - first) < 1e-3
    assert rms(flows.between(first, second, 1 - 1e-9) - second) < 1e-3
    far = 500 + 900 * first, 500 + 900 * second
    view = Correspondence(*far, 30).between(*far, 0.3)
    np.testing.assert_allclose(view, 500 + 900 * flows.between(first, second, 0.3), atol=1)


def test_threads_that_morph_at_once_get_their_own_views():
    def morph(seed):
        first, second = (blotches(8, 8, (40, 40), seed + n) / np.float32(255) for n in (0, 1))
        return Correspondence(first, second, 20).between(first, second, 0.3)

    with ThreadPoolExecutor(3) as threads:
        np.testing.assert_array_equal([*threads.map(morph, range(6))], [*map(morph, range(6))])
