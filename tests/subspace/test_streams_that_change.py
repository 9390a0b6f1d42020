"""Weights and forgetting against the weighted batch SVD; settings; sparse and nullable input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from active_vision import Eigenspace, IncrementalLDA, InputError
from active_vision.subspace.sklearn import EigenspaceTransformer, IncrementalLDAClassifier
from tests.subspace.streams import feed, padded, turning, with_spectrum

factors = st.sampled_from([1, 0.97, 0.5])


def weights_for(count, seed):
    rng = np.random.default_rng(seed)
    return rng.choice([0, 0.01, 1, 7], count) * 10.0 ** rng.integers(-6, 7)


def weighted(samples, weights, forgetting, center):
    """The final weights, the mean, and the matrix whose SVD the model should hold."""
    weights = weights * forgetting ** np.arange(len(samples))[::-1]
    mean = center * np.average(samples, axis=0, weights=weights)
    return weights, mean, np.sqrt(weights)[:, None] * (samples - mean)


def fed(space, samples, weights, block):
    for start in range(0, len(samples), block):
        part = start if block == 1 else slice(start, start + block)
        space.residual(samples[start])
        space.partial_fit(samples[part], sample_weight=weights[part])
    return space


@given(st.integers(0, 99), factors, st.booleans(), st.booleans(), st.sampled_from([1, 7, 99]))
def test_equals_the_weighted_batch_svd_through_a_save_and_a_merge(
    tmp_path_factory, seed, forgetting, center, keep, block
):
    samples, given_weights = turning(60, 12, seed, noise=0.1), weights_for(60, seed)
    path = tmp_path_factory.mktemp("saved") / "space"
    settings = {"center": center, "keep_coefficients": keep, "forgetting": forgetting}
    fed(Eigenspace(**settings), samples[:20], given_weights[:20], block).save(path)
    space = fed(Eigenspace.load(path), samples[20:45], given_weights[20:45], block)
    space.merge(fed(Eigenspace(**settings), samples[45:], given_weights[45:], block))

    weights, mean, matrix = weighted(samples, given_weights, forgetting, center)
    values = np.linalg.svd(matrix, compute_uv=False)
    assert_allclose(padded(space.singular_values_, 12), values, atol=1e-10 * values[0])
    assert_allclose(space.mean_, mean, atol=1e-12)
    spread = np.cov(samples.T, aweights=weights) if center else matrix.T @ matrix / weights.sum()
    along = space.components_ @ spread @ space.components_.T
    assert_allclose(np.diag(space.explained_variance_), along, atol=1e-9)
    assert space.n_samples_seen_ == 60
    if keep:
        error = np.sqrt(weights)[:, None] * (space.inverse_transform(space.coefficients_) - samples)
        assert_allclose(error, 0, atol=1e-10 * values[0])


@given(
    st.sampled_from([{"max_rank": 5}, {"max_rank": 5, "tolerance": 0}]),
    factors,
    st.booleans(),
    st.sampled_from([1, 30]),
    st.sampled_from([np.float32, np.float64]),
)
def test_truncation_keeps_the_bound_and_the_whole_variance(
    limits, forgetting, center, block, dtype
):
    samples, given_weights = turning(150, 100, noise=0.02), weights_for(150, 0)
    first, second = (
        fed(Eigenspace(center=center, forgetting=forgetting, **limits), *part, block)
        for part in zip(np.split(samples.astype(dtype), 2), np.split(given_weights, 2), strict=True)
    )
    space = Eigenspace.from_state(*first.merge(second).to_state())
    matrix = weighted(samples, given_weights, forgetting, center)[2]
    values = np.linalg.svd(matrix, compute_uv=False)
    left = matrix - matrix @ space.components_.T @ space.components_
    assert np.linalg.norm(left, 2) <= 1.001 * space.error_bound_ <= 6 * values[5]
    assert_allclose(space.singular_values_**2, values[:5] ** 2, atol=space.error_bound_**2)
    for model in (space, space.truncated(2)):
        shares = model.singular_values_**2 / (values @ values)
        assert_allclose(model.explained_variance_ratio_, shares, rtol=1e-4)


@pytest.mark.parametrize("block", [1, 600])
@pytest.mark.parametrize("max_rank", [4, 12, None])
def test_an_old_regime_is_forgotten(block, max_rank):
    old, new = (with_spectrum(np.full(4, size), 600, 60, size).astype("f") for size in (90, 30))
    space = feed(Eigenspace(max_rank=max_rank, forgetting=0.9), np.vstack([old, new]), block)
    assert space.rank == 4
    assert space.residual(new).max() < 1e-5 < 0.05 < space.residual(old).mean()


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1, 1e300], [1], [[1, 1]], "ab"])
def test_bad_weights_are_refused_and_change_nothing(weights):
    space = Eigenspace()
    with pytest.raises(InputError, match="sample_weight"):
        space.partial_fit(np.eye(2), sample_weight=weights)
    assert space.partial_fit(np.ones(3)).n_samples_seen_ == 1


def test_spaces_that_forget_differently_do_not_merge():
    with pytest.raises(InputError, match="forgetting"):
        Eigenspace(forgetting=0.9).merge(Eigenspace())


def test_the_adapter_weighs_and_forgets():
    samples, weights = turning(30, 8, noise=0.1), weights_for(30, 1)
    adapter = EigenspaceTransformer(center=True, forgetting=0.9)
    adapter.fit(samples[:9], sample_weight=weights[:9])
    adapter.partial_fit(samples[9:], sample_weight=weights[9:])
    spread = np.cov(samples.T, aweights=weighted(samples, weights, 0.9, True)[0])
    assert_allclose(adapter.explained_variance_, np.linalg.eigvalsh(spread)[::-1])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Eigenspace, "max_rank", 2),
        (Eigenspace, "tolerance", 3.0),
        (Eigenspace, "center", True),
        (Eigenspace, "keep_coefficients", True),
        (Eigenspace, "forgetting", 0.5),
        (IncrementalLDA, "k", 1),
        (IncrementalLDA, "energy", 0.5),
        (IncrementalLDA, "method", "ILDAonL"),
        (IncrementalLDA, "shrinkage", 9.0),
        (IncrementalLDA, "eager", True),
    ],
)
def test_a_setting_takes_effect_before_fitting_and_is_refused_after(kind, name, value):
    data = (turning(30, 40), np.arange(30) % 2)[: 1 + (kind is IncrementalLDA)]
    assigned, fitted = kind(), kind().partial_fit(*data)
    setattr(assigned, name, value)
    expected = kind(**{name: value}).partial_fit(*data)
    np.testing.assert_equal(assigned.partial_fit(*data).to_state(), expected.to_state())
    with pytest.raises(InputError, match=f"fitted with {name}="):
        setattr(fitted, name, value)
    assert getattr(fitted, name) == getattr(kind(), name)


@pytest.mark.parametrize(
    ("kind", "name"), [(EigenspaceTransformer, "max_rank"), (IncrementalLDAClassifier, "k")]
)
def test_an_adapters_new_setting_needs_a_new_fit(kind, name):
    x, y = turning(30, 40), np.arange(30) % 2
    adapter = kind().fit(x, y).set_params(**{name: 2})
    for call in (adapter.transform, lambda x: adapter.partial_fit(x, y)):
        with pytest.raises(InputError, match=f"fitted with {name}=None"):
            call(x)
    assert getattr(adapter.fit(x, y).model_, name) == 2


def test_sparse_matrices_and_arrays_of_objects_are_learnt():
    """A pandas table with nullable columns converts to an array of objects."""
    samples = np.diag([3, 2, 1])
    for x in (sparse.csr_matrix(samples), sparse.coo_array(samples), samples.astype(object)):
        assert_allclose(Eigenspace().partial_fit(x).singular_values_, [3, 2, 1])
        assert IncrementalLDA().partial_fit(x, list("abc")).predict(x).tolist() == list("abc")


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (sparse.eye(20_000), "sparse matrix .* too large"),
        ([1, None], "missing"),
        (np.array([1, "2"], object), "real numbers, not str"),
    ],
)
def test_input_that_cannot_be_converted_names_the_cause(x, message):
    with pytest.raises(InputError, match=message):
        Eigenspace().partial_fit(x)


@pytest.mark.parametrize("block", [1, 7, 30])
@pytest.mark.parametrize(("heavy", "scale"), [(1e18, 1), (1, 1e-200)])
def test_the_variance_survives_weights_of_any_spread_and_scale(tmp_path, block, heavy, scale):
    """It is half the weighted mean of all pairs' squared differences, where nothing cancels."""
    samples, weights = turning(30, 40), np.r_[heavy, np.ones(29)]
    pairs = np.triu(np.outer(weights, weights), 1)
    expected = np.average(np.square(samples[:, None] - samples).sum(axis=2), weights=pairs) / 2
    fed(Eigenspace(center=True), samples, scale * weights, block).save(tmp_path / "space.npz")
    space = Eigenspace(center=True).merge(Eigenspace.load(tmp_path / "space.npz"))
    assert space.explained_variance_.sum() == pytest.approx(expected)


def test_what_cannot_be_merged_is_refused_and_changes_nothing():
    space = Eigenspace().partial_fit(np.eye(3, dtype=np.float32))
    for other, cause in (
        (Eigenspace().partial_fit(1e30 * np.eye(3)), "too large to square in float32"),
        (EigenspaceTransformer().fit(np.eye(3)), "not EigenspaceTransformer"),
    ):
        with pytest.raises(InputError, match=cause):
            space.merge(other)
    assert_allclose(space.singular_values_, 1)


class NAType:
    """Behaves as `pandas.NA` does."""

    __hash__ = object.__hash__

    def __eq__(self, other):
        return self

    def __bool__(self):
        raise TypeError("boolean value of NA is ambiguous")


class Table(list):
    """Like a nullable table of pandas', it has a type that NumPy does not know."""

    dtype, ndim = "Float64Dtype", 2


def test_nullable_and_sparse_samples_may_have_missing_values():
    space, missing = Eigenspace().partial_fit([1, 2, 2]), np.array([False, True, False])
    for x in (Table([1, NAType(), 2]), sparse.coo_array(np.array([1, 0, 2]))):
        assert_allclose(abs(space.masked_transform(x, missing)), 3)
        assert_allclose(abs(space.robust_transform(x, missing)[0]), 3)


@pytest.mark.parametrize(("y", "cause"), [([1, NAType()], "missing"), (Table("ab"), "not a Table")])
def test_a_missing_label_and_a_table_of_labels_are_refused(y, cause):
    """To iterate over a table gives the names of its columns."""
    with pytest.raises(InputError, match=cause):
        IncrementalLDA().partial_fit(np.eye(2), y)
