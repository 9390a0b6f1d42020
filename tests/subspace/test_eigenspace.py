"""Eigenspace against the batch SVD, and against the 1997 update as printed."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from active_vision import Eigenspace, InputError
from tests.subspace.streams import feed, orthogonality, padded, turning, with_spectrum

PRECISION = {np.float32: 5e-5, np.float64: 1e-11}
dtypes = st.sampled_from(list(PRECISION))
blocks = st.sampled_from([1, 2, 7, 40, 1000])
truncations = st.sampled_from(
    [{}, {"max_rank": 1}, {"max_rank": 6}, {"tolerance": 0.3}, {"tolerance": 0.05, "max_rank": 9}]
)


@st.composite
def awkward_streams(draw):
    """Low-rank samples of any size, among which are black frames and exact duplicates."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    count, width = draw(st.integers(1, 150)), draw(st.integers(1, 90))
    rank = min(draw(st.integers(1, 12)), count, width)
    samples = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, width))
    samples[rng.random(count) < 0.2] = 0
    samples[rng.random(count) < 0.2] = samples[-1]
    return samples * 10.0 ** draw(st.integers(-8, 8))


def papers_update(samples, tolerance, max_rank=None):
    """Section 2.1, with a full SVD of the approximation and the new image at each step."""
    approximation, errors = np.empty((samples.shape[1], 0)), 0.0
    for sample in samples:
        u, s, vt = np.linalg.svd(np.column_stack([approximation, sample]), full_matrices=False)
        k = len(s[s > tolerance][:max_rank])
        approximation, errors = u[:, :k] * s[:k] @ vt[:k], errors + s[k:].max(initial=0)
    return s[:k], approximation.T, errors


@settings(max_examples=150)
@given(awkward_streams(), dtypes, blocks, st.booleans(), st.sampled_from([None, 13]))
def test_equals_the_batch_svd(samples, dtype, block, center, max_rank):
    given_samples = samples.astype(dtype)
    space = feed(Eigenspace(max_rank=max_rank, center=center), given_samples, block)
    mean = samples.mean(axis=0) * center
    values = np.linalg.svd(samples - mean, compute_uv=False)
    slack = PRECISION[dtype] * np.linalg.norm(samples)

    assert space.rank == len(space.components_) == len(space.singular_values_)
    assert (values > slack).sum() <= space.rank <= (values > 1e-4 * slack).sum()
    assert_allclose(padded(space.singular_values_, len(values)), values, atol=slack)
    assert_allclose(space.mean_, mean, atol=slack)
    assert orthogonality(space.components_) < PRECISION[dtype]
    assert_allclose(space.inverse_transform(space.transform(samples)), samples, atol=slack)
    assert space.residual(samples).max() <= slack
    assert_array_equal(given_samples, samples.astype(dtype))
    outputs = space.components_, space.singular_values_, space.mean_, space.transform(samples)
    assert {output.dtype.type for output in outputs} == {dtype}


@pytest.mark.parametrize(("tolerance", "max_rank"), [(0.4, None), (0.1, None), (0, 5), (0.2, 8)])
def test_follows_the_papers_update(tolerance, max_rank):
    samples = turning(90, 120)
    values, approximation, sum_of_errors = papers_update(samples, tolerance, max_rank)
    space = feed(Eigenspace(tolerance, max_rank, keep_coefficients=True), samples)
    assert_allclose(space.singular_values_, values, rtol=1e-8)
    assert_allclose(space.inverse_transform(space.coefficients_), approximation, atol=1e-8)
    assert np.linalg.norm(samples - approximation, 2) <= space.error_bound_ <= sum_of_errors


@pytest.mark.parametrize("dtype", PRECISION)
@pytest.mark.parametrize("limits", [{"tolerance": 0.5}, {"tolerance": 1e-3}, {"max_rank": 7}])
def test_a_first_block_gives_its_batch_svd(limits, dtype):
    samples = turning(100)
    values = np.linalg.svd(samples, compute_uv=False)
    kept = values[values > limits.get("tolerance", 0)][: limits.get("max_rank")]
    space = Eigenspace(**limits).partial_fit(samples.astype(dtype))
    assert_allclose(space.singular_values_, kept, atol=PRECISION[dtype] * values[0])


def test_a_singular_value_equal_to_the_tolerance_is_dropped():
    assert_allclose(Eigenspace(2).partial_fit(np.diag([3, 2, 1])).singular_values_, [3])


@given(st.integers(0, 99), truncations, dtypes, blocks, st.booleans())
def test_residual_and_transform_are_those_of_the_stated_model(seed, limits, dtype, block, center):
    samples = turning(100, seed=seed).astype(dtype)
    space = feed(Eigenspace(center=center, **limits), samples[:75], block)
    residuals, coefficients = space.residual(samples), space.transform(samples)
    offsets = samples - space.mean_
    left = offsets - offsets @ space.components_.T @ space.components_
    assert_allclose(residuals, np.sqrt((left**2).mean(axis=1)), atol=PRECISION[dtype])
    assert_allclose(coefficients, offsets @ space.components_.T, atol=PRECISION[dtype])
    assert space.residual(samples[90]) == pytest.approx(residuals[90], abs=PRECISION[dtype])
    assert_allclose(space.reconstruct(samples), samples - left, atol=PRECISION[dtype])
    assert space.rank <= limits.get("max_rank", 75)
    assert space.singular_values_.min() > limits.get("tolerance", 0)


@given(st.integers(0, 99), truncations, blocks, st.booleans(), st.booleans())
def test_the_error_bound_holds(seed, limits, block, center, keep):
    samples = turning(120, 600, seed)
    space = feed(Eigenspace(center=center, keep_coefficients=keep, **limits), samples, block)
    held = space.coefficients_ if keep else space.transform(samples)
    error = np.linalg.norm(samples - space.inverse_transform(held), 2)
    assert error <= space.error_bound_ + 1e-10 <= 12 * error + 1e-9
    if keep:
        assert_allclose(held.T @ held, np.diag(space.singular_values_**2), atol=1e-7)


@given(truncations, st.integers(1, 30), st.booleans())
def test_reading_a_model_does_not_change_what_it_becomes(limits, period, center):
    samples = turning(130)
    read = Eigenspace(center=center, **limits)
    for index, sample in enumerate(samples):
        if index % period == 0:
            read.residual(sample), read.components_
        read.partial_fit(sample)
    unread = feed(Eigenspace(center=center, **limits), samples)
    assert_allclose(read.singular_values_, unread.singular_values_, rtol=1e-7)


@pytest.mark.parametrize("dtype", PRECISION)
@pytest.mark.parametrize("block", [1, 120])
@pytest.mark.parametrize("rank", [8, 20])
def test_truncation_loses_little_more_than_the_batch_svd(rank, block, dtype):
    frames = turning(960, 625)
    seen, unseen = frames[::2], frames[1::2]
    space = feed(Eigenspace(max_rank=rank), seen.astype(dtype), block)
    best = np.linalg.svd(seen, full_matrices=False)[2][:rank]
    least = np.linalg.norm(unseen - unseen @ best.T @ best)
    assert 25 * np.linalg.norm(space.residual(unseen)) < 1.02 * least


@pytest.mark.parametrize("block", [1, 120])
@pytest.mark.parametrize("rank", [20, 64])
def test_real_frames_are_within_two_percent_of_the_batch_svd(shared, rank, block):
    from active_vision.turntables.recorded.pictures import list_pictures, read_picture

    paths = list_pictures(shared / "data/photos/coil-20")[1::3]
    frames = np.array([read_picture(path).ravel() / 255 for path in paths])
    space = feed(Eigenspace(max_rank=rank), frames.astype(np.float32), block)
    least = np.sqrt(np.linalg.eigvalsh(frames @ frames.T)[:-rank].sum())
    assert 128 * np.linalg.norm(space.residual(frames)) < 1.02 * least


def test_growing_without_truncation_needs_no_decomposition(monkeypatch):
    for name in ("svd", "eigh"):
        monkeypatch.delattr(np.linalg, name)
    space = Eigenspace()
    for rank, sample in enumerate(turning(40), start=1):
        assert space.residual(sample) > 1e-3
        assert space.partial_fit(sample).rank == rank


@pytest.mark.parametrize("limits", [{"max_rank": 5}, {"tolerance": 0.5}, {}])
def test_memory_does_not_grow_with_the_stream(limits):
    samples, space = turning(100, 60), Eigenspace(**limits)
    tracemalloc.start()
    try:
        peaks = []
        for laps in (4, 12):
            for _ in range(laps):
                feed(space, samples)
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] + 20_000


@given(st.integers(0, 60), st.booleans(), st.booleans())
def test_merging_equals_seeing_both_streams(split, center, keep):
    samples = turning(60, 80)
    first, second = (
        feed(Eigenspace(center=center, keep_coefficients=keep), part, 9)
        for part in np.split(samples, [split])
    )
    merged = first.merge(second)
    values = np.linalg.svd(samples - center * samples.mean(axis=0), compute_uv=False)
    assert (merged.n_samples_seen_, second.n_samples_seen_) == (60, 60 - split)
    assert_allclose(padded(merged.singular_values_, 60), values, atol=1e-10)
    held = merged.coefficients_ if keep else merged.transform(samples)
    assert_allclose(merged.inverse_transform(held), samples, atol=1e-10)


@pytest.mark.parametrize("center", [False, True])
def test_merging_truncated_spaces_keeps_the_rank_and_the_bound(center):
    samples = turning(200)
    first, second = (feed(Eigenspace(None, 10, center), part) for part in np.split(samples, 2))
    merged = first.merge(second)
    left = samples - merged.inverse_transform(merged.transform(samples))
    assert merged.rank == 10
    assert np.linalg.norm(left, 2) <= merged.error_bound_


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Eigenspace(center=True, keep_coefficients=True), "centred"),
        (Eigenspace(), "coefficients"),
        (Eigenspace(keep_coefficients=True).partial_fit(np.ones(4)), "length 4 and 3"),
    ],
)
def test_unlike_spaces_do_not_merge(other, message):
    with pytest.raises(InputError, match=message):
        Eigenspace(keep_coefficients=True).partial_fit(np.ones(3)).merge(other)


@pytest.mark.parametrize("rank", [0, 3, 99])
def test_truncated_gives_an_independent_copy(rank):
    samples = with_spectrum(np.arange(8.0, 0, -1), 20, 30)
    space = feed(Eigenspace(keep_coefficients=True), samples)
    small = space.truncated(rank)
    assert_allclose(small.singular_values_, np.arange(8, 0, -1)[:rank])
    assert small.error_bound_ == pytest.approx(max(8 - rank, 0))
    assert_allclose(small.coefficients_, small.transform(samples), atol=1e-12)
    small.partial_fit(np.ones(30))
    assert (small.rank, space.rank) == (min(rank, 8) + 1, 8)


@given(truncations, st.integers(0, 90), st.booleans(), st.booleans())
def test_a_loaded_model_carries_on_as_the_saved_one(tmp_path_factory, limits, stop, center, keep):
    path, samples = tmp_path_factory.mktemp("saved") / "space", turning(120, 100)
    space = feed(Eigenspace(center=center, keep_coefficients=keep, **limits), samples[:stop])
    space.save(path)
    loaded = Eigenspace.load(path)
    assert_array_equal(loaded.components_, space.components_)
    feed(space, samples[stop:]), feed(loaded, samples[stop:])
    assert_allclose(loaded.singular_values_, space.singular_values_, rtol=1e-7)
    assert_allclose(loaded.residual(samples), space.residual(samples), atol=1e-8)
    assert loaded.error_bound_ == pytest.approx(space.error_bound_, abs=1e-6)
    if keep:
        rebuilt = [model.inverse_transform(model.coefficients_) for model in (loaded, space)]
        assert_allclose(*rebuilt, atol=1e-7)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda space: pickle.loads(pickle.dumps(space))])
def test_a_copy_carries_on_as_the_original(clone):
    samples = turning(80)
    space = feed(Eigenspace(max_rank=5), samples[:30])
    twin = feed(clone(space), samples[30:])
    assert_allclose(twin.singular_values_, feed(space, samples[30:]).singular_values_)


def test_a_damaged_file_is_named(tmp_path):
    path = tmp_path / "space.npz"
    Eigenspace().partial_fit(np.eye(3)).save(path)
    with np.load(path) as archive:
        np.savez(path, **{**archive, "singular_values": np.ones(2)})
    with pytest.raises(InputError, match=r"space\.npz is a damaged eigenspace"):
        Eigenspace.load(path)


def test_an_empty_space_explains_nothing():
    space = Eigenspace()
    assert space.residual([3, -3]) == 3
    assert_array_equal(space.residual([[1, 1, 1], [0, 0, 0]]), [1, 0])
    assert (space.rank, space.components_.size, space.transform([1, 2]).shape) == (0, 0, (0,))
    assert space.partial_fit(np.empty((0, 5))).partial_fit(np.zeros(2)).rank == 0


def test_the_caller_may_reuse_its_buffer():
    samples, buffer, space = turning(10), np.empty(400), Eigenspace()
    for buffer[:] in samples:
        space.partial_fit(buffer)
    assert space.residual(samples).max() < 1e-12


def test_bytes_do_not_wrap_round():
    space = Eigenspace(center=True).partial_fit(np.array([[255, 0], [0, 255]], np.uint8))
    assert_allclose(space.singular_values_, [255])


def test_masked_values_are_never_learnt():
    samples = np.ma.masked_greater(np.arange(12.0).reshape(3, 4), 10)
    for masked in (samples, samples[2], list(samples)):
        with pytest.raises(InputError, match="masked"):
            Eigenspace().partial_fit(masked)
    assert Eigenspace().partial_fit(samples[:2]).rank == 2


def test_products_and_precision_are_those_of_the_samples():
    samples = np.random.default_rng(0).normal(size=(12, 40))
    space = Eigenspace(keep_coefficients=True)
    for sample in samples:
        space.residual(sample)
        space.partial_fit(sample)
    assert space.products() == pytest.approx(samples @ samples.T)
    left_out = np.linalg.lstsq(samples[1:].T, samples[0])[1][0]
    assert 1 / space.precision()[0, 0] == pytest.approx(left_out)


def test_a_sample_changed_after_its_residual_is_learnt_as_it_then_is():
    space, sample = Eigenspace().partial_fit([1.0, 0, 0]), np.array([0, 1.0, 0])
    space.residual(sample)
    sample[:] = 0, 0, 1
    assert space.partial_fit(sample).residual([0, 0, 1]) == 0


@pytest.mark.parametrize("max_rank", [None, 6])
def test_components_once_read_never_change(max_rank):
    """Until something is truncated they are the basis itself, not a copy."""
    samples = turning(80)
    space = feed(Eigenspace(max_rank=max_rank), samples[:5])
    before = (components := space.components_).copy()
    assert space.partial_fit(samples[0]).components_.shape == (5, 400)
    assert feed(space, samples[5:]).components_.shape == (max_rank or 80, 400)
    assert_array_equal(components, before)
