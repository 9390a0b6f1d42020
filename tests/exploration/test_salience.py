import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from active_vision import explore
from tests.exploration.curves import Painted, bars, drum, residuals


@given(st.integers(0, 99), st.floats(0.005, 0.3), st.sampled_from(["refine", "even"]))
def test_salient_views_explain_every_capture(seed, threshold, policy):
    run = explore(Painted(drum(seed), step=5), threshold, policy)
    images, salient = ([c.image for c in some] for some in (run.captures, run.salient))
    assert residuals(images, salient).max() <= threshold * (1 + 1e-6)


def test_they_are_as_few_as_the_views_have_dimensions():
    def waves(angle, elevation):
        return 0.5 + 0.4 * np.sin(np.linspace(0, 3, 64) + np.radians(angle))[None]

    assert len(explore(Painted(waves), 0.01, "even").salient) == 3


def test_a_view_that_repeats_is_salient_once():
    run = explore(Painted(bars(speed=lambda angle: 4 * angle)), 0.001, "even", views=12)
    assert len(run.salient) == 3
