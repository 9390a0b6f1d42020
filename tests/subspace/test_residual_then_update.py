"""A controller's loop under `max_rank`, whose residual comes from the queue's Gram matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from active_vision import Eigenspace
from active_vision.subspace.secular import Eigen
from tests.subspace.streams import feed, turning

pytestmark = pytest.mark.filterwarnings("error")
PRECISION = {np.float32: 2e-4, np.float64: 1e-8}
SETTINGS = [{}, {"center": True}, {"center": True, "forgetting": 0.9}]


def awkward(count):
    """Frames among which are black ones, repeats, and one far brighter than the rest."""
    frames = turning(count, 200, noise=0.03)
    frames[[0, 30, 31, 70]], frames[[20, 21, 60]], frames[90] = 0, frames[19], 20 * frames[90]
    return frames


@pytest.mark.parametrize("dtype", PRECISION)
@pytest.mark.parametrize("center", [False, True])
def test_until_the_first_truncation_it_is_the_batch_answer(center, dtype):
    frames, space = turning(38, noise=0.02), Eigenspace(max_rank=10, center=center)
    space.partial_fit(frames[:2].astype(dtype))
    for seen, frame in enumerate(frames[2:], start=2):
        mean = center * frames[:seen].mean(axis=0)
        best = np.linalg.svd(frames[:seen] - mean, full_matrices=False)[2][: min(seen - center, 10)]
        left = (frame - mean) - best @ (frame - mean) @ best
        assert space.residual(frame) == pytest.approx(np.sqrt(np.mean(left**2)), PRECISION[dtype])
        space.partial_fit(frame)


@pytest.mark.parametrize("dtype", PRECISION)
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize("frames", [awkward(110), turning(110, 200, noise=0)], ids=["noisy", "not"])
def test_it_is_what_reconstruct_leaves(frames, every, settings, dtype):
    space, twin = (Eigenspace(max_rank=6, **settings) for _ in range(2))
    for index, frame in enumerate(frames.astype(dtype)):
        if index % every == 0:
            left = np.sqrt(np.mean((frame - twin.reconstruct(frame)) ** 2))
            slack = PRECISION[dtype]
            assert space.residual(frame) == pytest.approx(left, 5 * slack, slack / 100)
        space.partial_fit(frame), twin.partial_fit(frame)
    assert_allclose(space.singular_values_, twin.singular_values_, rtol=PRECISION[dtype])


@pytest.mark.parametrize(
    ("size", "dtype"), [(1e-12, "f"), (1e12, "f"), (1e-140, "d"), (1e140, "d")]
)
def test_it_does_not_depend_on_the_units(size, dtype):
    space, plain = Eigenspace(max_rank=6), Eigenspace(max_rank=6)
    for frame in turning(50, noise=0.03):
        scaled = (size * frame).astype(dtype)
        assert space.residual(scaled) / size == pytest.approx(plain.residual(frame), 2e-4)
        space.partial_fit(scaled), plain.partial_fit(frame)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_it_needs_few_decompositions_even_after_loading(monkeypatch, settings):
    frames, calls, eigh = turning(200, noise=0.03).astype("f"), [], np.linalg.eigh
    space = Eigenspace.from_state(*feed(Eigenspace(None, 8, **settings), frames[:50]).to_state())
    monkeypatch.setattr(np.linalg, "eigh", lambda gram: calls.append(0) or eigh(gram))
    for frame in frames[50:]:
        space.residual(frame), space.partial_fit(frame)
    assert len(calls) < 25


def test_a_sample_changed_after_its_residual_is_learnt_as_it_then_is():
    frames, space = turning(60, noise=0.03), Eigenspace(max_rank=5)
    for frame in frames:
        space.residual(buffer := frame + 1)
        buffer[:] = frame
        space.partial_fit(buffer)
    unread = feed(Eigenspace(max_rank=5), frames)
    assert_allclose(space.singular_values_, unread.singular_values_)


@pytest.mark.parametrize("size", [1e-140, 1, 1e140])
def test_a_grown_decomposition_is_exact_or_declined(size):
    rng, grown = np.random.default_rng(0), 0
    for count in rng.integers(2, 14, 300):
        rows = size * rng.choice([0, 0, 1, 1 + 1e-9, -1], (count, rng.integers(1, 30)))
        gram = rows @ rows.T
        old = Eigen.of(*np.linalg.eigh(gram[:-1, :-1]))
        if new := old.grown(
            old.factor @ (gram[-1, :-1] / old.shift) / (old.poles / old.shift), gram[-1, -1]
        ):
            energies, vectors = new.eigh()
            assert_allclose(vectors * energies @ vectors.T, gram, atol=1e-11 * new.poles[-1])
            assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-11)
            grown += 1
    assert grown > 100 or size != 1
