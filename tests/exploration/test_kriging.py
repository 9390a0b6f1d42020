import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from active_vision.exploration.predictors.kriging import Kriging


def covariances(one, other, length=40):
    """The first part's, on one ring, as the module states it."""
    chords = np.degrees(2 * np.abs(np.sin(np.radians(one[:, None] - other) / 2)))
    return np.exp(-chords / length)


@given(st.integers(0, 99))
def test_it_equals_the_textbook_posterior_with_a_vague_mean(seed):
    seen, unseen = np.random.default_rng(seed).permutation(360)[:24].reshape(2, 12)
    ring = [np.column_stack([angles, np.zeros(12)]) for angles in (seen, unseen)]
    process = Kriging(ring[0], 1 - covariances(seen, seen), length=40, power=1)
    mixes, variances, covariance = process.predict(ring[1])

    scale = process.variogram.max() / (1 - covariances(seen, seen)).max()
    known, across = 1e6 + covariances(seen, seen), 1e6 + covariances(unseen, seen)
    weights = np.linalg.solve(known, across.T).T
    posterior = 1e6 + covariances(unseen, unseen) - weights @ across.T
    assert mixes == pytest.approx(weights, abs=1e-4)
    assert variances / scale == pytest.approx(posterior.diagonal(), abs=1e-4)
    assert covariance(3) / scale == pytest.approx(posterior[3], abs=1e-4)
    assert process.left_out_variances / scale == pytest.approx(
        1 / np.linalg.inv(known).diagonal(), abs=1e-4
    )
