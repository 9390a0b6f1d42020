"""IncrementalLDA against Algorithm 1 as printed, and against batch LDA."""

import enum

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from active_vision import Eigenspace, IncrementalLDA, InputError
from tests.subspace.streams import clusters

METHODS = ["ILDAaPCA", "ILDAonK", "ILDAonL"]


class Algorithm1:
    """The paper's steps one by one: columns are images, and every coefficient vector is kept."""

    def __init__(self, images, labels, method, k, shrinkage=0.1):
        self.method, self.k, self.shrinkage, self.labels = method, k, shrinkage, list(labels)
        self.mean = images.mean(axis=0)
        centred = (images - self.mean).T
        u = np.linalg.svd(centred, full_matrices=False)[0][:, : len(images) - 1]
        self.finish(u, u.T @ centred)

    def update(self, image, label):
        a = self.u.T @ (image - self.mean)
        r = image - (self.u @ a + self.mean)
        u1 = np.column_stack([self.u, r / np.linalg.norm(r)])
        a1 = np.block([[self.a, a[:, None]], [np.zeros(self.a.shape[1]), np.linalg.norm(r)]])
        mean2 = a1.mean(axis=1, keepdims=True)
        u2 = np.linalg.svd(a1 - mean2)[0]
        self.labels.append(label)
        self.mean = self.mean + u1 @ mean2[:, 0]
        self.finish(u1 @ u2, u2.T @ (a1 - mean2))

    def finish(self, u, a):
        c, k = len(set(self.labels)), self.k
        v, ridge = self.lda(a)
        if self.method == "ILDAonK":
            u, a = u[:, : k + c - 1], a[: k + c - 1]
            v, _ = self.lda(a, ridge)
        elif len(a) > (k := k if self.method == "ILDAaPCA" else 0) + c - 1:
            root = scipy.linalg.sqrtm(v[k:].T @ v[k:])
            orthonormal = v[k:] @ np.linalg.inv(root)
            u = np.hstack([u[:, :k], u[:, k:] @ orthonormal])
            a, v = np.vstack([a[:k], orthonormal.T @ a[k:]]), np.vstack([v[:k], root])
        self.u, self.a, self.v = u, a, v

    def lda(self, a, ridge=None):
        labels = np.array(self.labels)
        centres = np.array([a[:, labels == label].mean(axis=1) for label in labels]).T
        within = (a - centres) @ (a - centres).T
        ridge = ridge or self.shrinkage * np.trace(within) / len(a)
        c = len(set(self.labels))
        covariance = (within + ridge * np.eye(len(a))) / (len(labels) - c)
        return scipy.linalg.eigh(centres @ centres.T, covariance)[1][:, :-c:-1], ridge

    def transform(self, images):
        return (images - self.mean) @ self.u @ self.v


def rows(samples):
    classes, each, width = samples.shape
    return samples.reshape(-1, width), np.repeat(np.arange(classes), each)


def assert_same_up_to_sign(first, second, atol=1e-6):
    assert_allclose(first * np.sign(np.sum(first * second, axis=0)), second, atol=atol)


@given(st.integers(0, 99), st.sampled_from(METHODS))
def test_agrees_with_algorithm_1_on_new_instances_and_new_classes(seed, method):
    samples = clusters(5, 12, 90, seed)
    start, probes = rows(samples[:3, :4]), rows(samples[:, 10:])[0]
    paper = Algorithm1(*start, method, k=3)
    ours = IncrementalLDA(method, k=3, eager=True).partial_fit(*start)
    for index in range(4, 10):
        for label in range(5):
            paper.update(samples[label, index], label)
            ours.partial_fit(samples[label, index], label)
            assert ours.rank == paper.u.shape[1]
            assert_same_up_to_sign(ours.transform(probes), paper.transform(probes))


@given(st.integers(0, 99), st.sampled_from(["ILDAaPCA", "ILDAonL"]))
def test_equation_3_truncation_leaves_the_classifier_unchanged(seed, method):
    samples = clusters(4, 12, 70, seed)
    probes = rows(clusters(4, 5, 70, seed + 1))[0]
    whole = IncrementalLDA(k=100).partial_fit(*rows(samples))
    cut = IncrementalLDA(method, k=2, eager=True).partial_fit(*rows(samples))
    assert (whole.rank, cut.rank) == (47, cut.k_ + 3)
    assert_allclose(cut.transform(probes), whole.transform(probes), atol=1e-8)
    assert_allclose(cut.decision_function(probes), whole.decision_function(probes), atol=1e-7)


@given(st.integers(0, 99), st.sampled_from([1, 7, 600]))
def test_equals_batch_lda_while_nothing_is_truncated(seed, block):
    x, y = rows(clusters(4, 30, 10, seed))
    order = np.random.default_rng(seed).permutation(120)
    lda = IncrementalLDA()
    for part in np.split(order, range(block, 120, block)):
        lda.partial_fit(x[part], y[part])
    assert_same_up_to_sign(lda.transform(x), Algorithm1(x, y, "ILDAaPCA", k=99).transform(x))


def test_many_narrow_rows_are_truncated_once_and_classify_as_batch_lda():
    random = np.random.default_rng(0)
    labels = np.arange(3000) // 1000
    samples = random.normal(size=(3000, 60)) + random.normal(size=(3, 60))[labels]
    cut, whole = (IncrementalLDA(k=k).partial_fit(samples, labels) for k in (4, 60))
    assert (cut.rank, whole.rank) == (6, 60)
    assert_allclose(cut.decision_function(samples), whole.decision_function(samples), atol=1e-6)


def test_its_views_of_the_classifier_agree():
    x, y = rows(clusters(6, 20, 80, spread=3))
    lda = IncrementalLDA(k=4).partial_fit(x[::2], y[::2])
    projected = lda.transform(x)
    distances = cdist(projected, lda.centers_, "sqeuclidean")
    assert_allclose(lda.mean_, x[::2].mean(axis=0))
    assert_allclose(projected, (x - lda.mean_) @ lda.scalings_, atol=1e-9)
    assert_array_equal(lda.predict(x), lda.classes_[distances.argmin(axis=1)])
    assert np.ptp(lda.decision_function(x) + distances / 2, axis=1).max() < 1e-8


def test_energy_fixes_k_from_the_starting_model():
    x, y = rows(clusters(3, 10, 40))
    energies = np.linalg.svd(x - x.mean(axis=0), compute_uv=False) ** 2
    lda = IncrementalLDA(energy=0.8).partial_fit(x, y)
    k = lda.k_
    assert energies[: k - 1].sum() < 0.8 * energies.sum() <= energies[:k].sum()
    assert lda.partial_fit(x + 9, y + 3).k_ == k
    assert IncrementalLDA().partial_fit(x, y).k_ < IncrementalLDA().partial_fit(x, range(30)).k_


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("error")
def test_works_from_one_class_and_one_image_a_class(method, eager, dtype):
    images = np.random.default_rng(0).random((30, 50)).astype(dtype)
    images[1] = 0
    lda = IncrementalLDA(method, eager=eager)
    for label, image in enumerate(images):
        lda.partial_fit(image, label)
        assert_array_equal(lda.predict(images[: label + 1] + 0.01), range(label + 1))
        assert lda.transform(image).shape == (label,)
    for label, image in enumerate(images):
        lda.partial_fit(image, label)
    assert_array_equal(lda.predict(images + 0.01), range(30))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("error")
def test_classes_that_look_the_same_do_no_harm(method):
    samples = clusters(3, 10, 60)
    lda = IncrementalLDA(method, energy=0.8, eager=True).partial_fit(np.zeros((2, 60)), ["x", "y"])
    for label, source in [("a", 0), ("twin", 0), ("b", 1), ("c", 2)]:
        lda.partial_fit(samples[source], [label] * 10)
    assert np.isfinite(lda.transform(samples[0])).all()
    assert lda.predict(samples[2].mean(axis=0)) == "c"


@pytest.mark.parametrize("eager", [False, True])
def test_the_model_does_not_grow_with_the_stream(eager):
    samples, lda = clusters(3, 400, 200), IncrementalLDA(k=5, eager=eager)
    for index in range(300):
        lda.partial_fit(samples[:, index], range(3))
    assert sum(array.size for array in lda.to_state()[1].values()) < 200 * 30
    x, y = rows(samples[:, 300:])
    assert_array_equal(lda.predict(x), y)


@pytest.mark.parametrize("eager", [False, True])
def test_a_loaded_model_keeps_its_labels_and_goes_on_learning(tmp_path, eager):
    labels = ["7", 7, ("mug", np.int64(2)), 2.5, None, b"\xff", "é\0", 10**30]
    samples, lda = clusters(8, 9, 70), IncrementalLDA(energy=0.8, eager=eager)
    for label, images in zip(labels[:-1], samples, strict=False):
        lda.partial_fit(images[1:], [label] * 8).partial_fit(images[0], label)
    lda.save(tmp_path / "lda")
    loaded = IncrementalLDA.load(tmp_path / "lda")
    for model in (lda, loaded):
        model.partial_fit(samples[-1], labels[-1:] * 9)
    assert loaded.predict(samples[:, 0]).tolist() == labels
    assert loaded.predict(samples[2, 0]) == ("mug", 2)
    assert_allclose(loaded.transform(samples[0]), lda.transform(samples[0]), atol=1e-8)
    with pytest.raises(InputError, match="not a saved eigenspace"):
        Eigenspace.load(tmp_path / "lda")


def test_an_empty_model_saves_but_does_not_predict(tmp_path):
    IncrementalLDA(k=3).save(tmp_path / "lda")
    loaded = IncrementalLDA.load(tmp_path / "lda")
    with pytest.raises(InputError, match="seen no samples"):
        loaded.predict([1, 2])
    assert loaded.partial_fit([1, 2], "a").predict([0, 0]) == "a"


def test_a_label_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    shape = enum.Enum("Shape", "CUBE").CUBE
    lda = IncrementalLDA().partial_fit([1, 0], "a")
    lda.save(tmp_path / "lda")
    assert lda.partial_fit([0, 1], shape).predict([0, 1]) is shape
    with pytest.raises(InputError, match=r"CUBE.* cannot be saved"):
        lda.save(tmp_path / "lda")
    assert IncrementalLDA.load(tmp_path / "lda").classes_.tolist() == ["a"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("ab", "one label for each row"),
        (1, "one label for each row"),
        ({"a", "b"}, "not a set"),
        ({0: "a", 1: "b"}, "not a dict"),
        ([1], "1 labels for 2 samples"),
        ([[1], [2]], "hashable"),
        (np.array([1, np.nan]), "NaN"),
    ],
)
def test_bad_labels_are_refused_and_change_nothing(labels, message):
    lda = IncrementalLDA().partial_fit([1, 0], "first")
    with pytest.raises(InputError, match=message):
        lda.partial_fit(np.eye(2), labels)
    assert (lda.classes_.tolist(), lda.n_samples_seen_) == (["first"], 1)
