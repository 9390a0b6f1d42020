"""Projections from part of a sample, against NumPy's least squares and against the truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from active_vision import Eigenspace, InputError


def model(random, center=False, dtype=np.float64):
    """An eigenspace of rank 6, and a sample that lies in it but was not learnt."""
    samples = (random.normal(size=(31, 6)) @ random.normal(size=(6, 400)) + 5 * center).astype(
        dtype
    )
    return Eigenspace(max_rank=6, center=center).partial_fit(samples[1:]), samples[0]


@settings(max_examples=20)
@given(st.integers(0, 999), st.booleans(), st.floats(0, 0.9))
def test_masked_is_least_squares_on_what_is_there(seed, center, share):
    random = np.random.default_rng(seed)
    (space, _), x, missing = (
        model(random, center),
        random.normal(size=400),
        random.random(400) < share,
    )
    expected = np.linalg.lstsq(space.components_.T[~missing], (x - space.mean_)[~missing])[0]
    x[missing] = np.nan
    assert_allclose(space.masked_transform(x, missing), expected, atol=1e-8)
    assert_allclose(space.masked_transform(np.ma.masked_invalid(x)), expected, atol=1e-8)


@settings(max_examples=20)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([np.float32, np.float64]))
def test_robust_finds_what_covers_a_third_of_the_values(seed, center, dtype):
    space, x = model(np.random.default_rng(seed), center, dtype)
    covered, missing = np.arange(400) < 120, np.arange(400) >= 380
    coefficients, outliers = space.robust_transform(np.where(covered | missing, 50, x), missing)
    assert_array_equal(outliers, covered)
    assert_allclose(coefficients, space.transform(x), atol=1e-2)


def test_noise_within_the_tolerance_makes_no_outlier():
    space, x = model(np.random.default_rng(0))
    assert not space.robust_transform(x)[1].any()
    x[:5] += 0.1
    assert space.robust_transform(x)[1].sum() == 5
    assert not space.robust_transform(x, tolerance=0.2)[1].any()


def test_a_good_start_is_kept_where_a_plain_fit_is_led_astray():
    space, x = model(np.random.default_rng(0))
    other = space.inverse_transform(np.full(6, 500.0))
    mixed = np.where(np.arange(400) < 170, other, x)
    coefficients, _ = space.robust_transform(mixed, start=0.9 * space.transform(x))
    assert_allclose(coefficients, space.transform(x), atol=1e-6)


def test_too_few_values_give_the_smallest_coefficients_that_fit():
    space, x = model(np.random.default_rng(0))
    missing = np.arange(400) >= 3
    expected = np.linalg.pinv(space.components_.T[:3]) @ x[:3]
    assert_allclose(space.masked_transform(x, missing), expected, atol=1e-3)


@pytest.mark.parametrize("method", ["masked_transform", "robust_transform"])
def test_bad_input_is_refused(method):
    space, x = model(np.random.default_rng(0))
    for arguments, cause in (
        ((x, np.ones(400, bool)), "at least one value"),
        ((x, np.arange(400)), "must be booleans"),
        ((np.array([x, x]),), "one sample"),
        ((x[:9],), "Expected shape"),
        ((x * np.nan,), "NaN"),
        ((x.astype(str),), "real numbers"),
        (([[1], [1, 2]],), "same length"),
    ):
        with pytest.raises(InputError, match=cause):
            getattr(space, method)(*arguments)
    with pytest.raises(InputError, match="no samples"):
        getattr(Eigenspace(), method)(x)
    with pytest.raises(InputError, match="start must"):
        space.robust_transform(x, start=np.ones((2, 6)))
    with pytest.raises(InputError, match="masked"):
        space.transform(np.ma.masked_greater(x, 0))
