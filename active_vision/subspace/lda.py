"""Linear discriminant analysis that takes new samples and new classes without the old samples."""

import ast
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.subspace.basis import Basis, spare_room
from active_vision.subspace.labels import as_labels, label_array, label_to_text
from active_vision.subspace.model import Model
from active_vision.subspace.samples import Array, as_count, as_number, as_samples, read_only
from active_vision.subspace.scatter import ClassScatter
from active_vision.subspace.svd import BLOCK

Method = Literal["ILDAaPCA", "ILDAonK", "ILDAonL"]


class IncrementalLDA(Model):
    """Algorithm 1 of Skočaj et al., "Why to combine reconstructive and discriminative
    information for incremental subspace learning". Step numbers are the paper's.

    With c classes the model lives in k + c - 1 dimensions, and an update costs the same however
    many samples came before. A sample goes to the nearest class centre in the discriminant space.

    Args:
        method: What a truncation keeps. `ILDAaPCA`: k principal directions, and all that the
            classifier needs of the rest. `ILDAonK`: k + c - 1 principal directions. `ILDAonL`:
            the c - 1 discriminant directions alone.
        k: The number of principal directions. By default it is 20 + c.
        energy: Fix k as the paper does: enough for this share of the first batch's variance.
        shrinkage: What to add to the within-class scatter, as a share of its mean eigenvalue.
        eager: Truncate after every update, as the paper does. By default spare directions pile
            up first, and the classifier uses them meanwhile.

    Attributes:
        n_samples_seen_: How many samples the model stands for.
    """

    _KIND = "discriminant"
    _SETTINGS = ("method", "k", "energy", "shrinkage", "eager")

    def __init__(
        self,
        method: Method = "ILDAaPCA",
        *,
        k: int | None = None,
        energy: float | None = None,
        shrinkage: float = 0.1,
        eager: bool = False,
    ) -> None:
        if method not in get_args(Method):
            raise InputError(f"method must be one of {', '.join(get_args(Method))}: {method!r}.")
        if k is not None and energy is not None:
            raise InputError("Give k or energy, not both: energy is a way to choose k.")
        self.method = method
        self.k = None if k is None else as_count("k", k, 0)
        self.energy = None if energy is None else as_number("energy", energy, 0, 1)
        self.shrinkage = as_number("shrinkage", shrinkage, 1e-9, 1e9)
        self.eager = bool(eager)
        self.n_samples_seen_ = 0
        self._k = self.k
        self._numbers: dict[Hashable, int] = {}
        self._scatter = ClassScatter()
        self._dimension = 0  # of the model; the basis may still hold directions that it dropped
        self._ridge = 1.0
        self._cache: dict[str, Array] = {}
        self._start(np.zeros(0))

    def partial_fit(self, x: ArrayLike, y: Any) -> Self:
        """Add one sample (m,) with its label, or a block (n, m) with n labels as one update."""
        samples, length = self._checked(x)
        labels = as_labels(y, len(samples) if samples.ndim == 2 else None)
        if not labels:
            return self
        samples = np.atleast_2d(samples)
        if not self.n_samples_seen_:
            self._start(samples.mean(axis=0, dtype=np.float64).astype(samples.dtype))
        self._basis.scale = max(self._basis.scale, length)
        step = max(BLOCK, self._dimension)
        # A model that chooses k must be whole. Narrow rows cost less in one truncation than many.
        choosing = self.energy is not None and self._k is None
        whole = choosing or samples.shape[1] ** 3 < len(samples) * step**2
        for start in range(0, len(samples), step):
            self._add(samples[start : start + step], labels[start : start + step])
            if not whole or start + step >= len(samples):
                self._settle()
        return self

    def predict(self, x: ArrayLike) -> Any:
        """The label of one sample, or an array with the label of each row."""
        best = self.decision_function(x).argmax(axis=-1)
        return self.classes_[best] if best.ndim else self.classes_.item(best)

    def decision_function(self, x: ArrayLike) -> Array:
        """A score for each of `classes_`.

        It is minus half the squared distance to the class centre in the discriminant space,
        plus a term that is the same for every class.
        """
        coordinates, weights = self._coordinates(x), self._weights()
        if "offsets" not in self._cache:
            centres = self._scatter.means - self._cache["mean"]
            self._cache["offsets"] = np.vecdot(weights, centres) / 2
        return np.asarray(coordinates @ weights.T - self._cache["offsets"])

    def transform(self, x: ArrayLike) -> Array:
        """Up to c - 1 discriminant coordinates, best first: the paper's g(x), equation 2."""
        return np.asarray(self._coordinates(x) @ self._discriminants().T, self._origin.dtype)

    @property
    def classes_(self) -> Array:
        """The labels, in the order first seen."""
        if "classes" not in self._cache:
            self._cache["classes"] = read_only(label_array(list(self._numbers)))
        return self._cache["classes"]

    @property
    def centers_(self) -> Array:
        """The class means as `transform` sees them, one row for each of `classes_`."""
        vectors = self._discriminants()
        return np.asarray((self._scatter.means - self._scatter.mean) @ vectors.T)

    @property
    def scalings_(self) -> Array:
        """The paper's W, with m rows: `transform(x)` is `(x - mean_) @ scalings_`."""
        vectors = self._discriminants().astype(self._origin.dtype)
        return np.asarray(vectors @ self._basis.rows).T

    @property
    def mean_(self) -> Array:
        """The mean of all samples."""
        self._require_samples()
        coordinates = self._scatter.mean.astype(self._origin.dtype)
        return np.asarray(self._origin + coordinates @ self._basis.rows)

    @property
    def k_(self) -> int:
        """The number of principal directions that the next truncation keeps."""
        if self.method == "ILDAonL":
            return 0
        return 20 + len(self._numbers) if self._k is None else self._k

    @property
    def rank(self) -> int:
        """The dimension of the subspace in which the classes are now held."""
        return self._dimension

    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {
            "settings": self._settings(),
            "labels": [label_to_text(label) for label in self._numbers],
            "k": self._k,
            "dimension": self._dimension,
            "ridge": self._ridge,
            "scale": self._basis.scale,
        }
        arrays = {"origin": self._origin, "basis": self._basis.rows, **vars(self._scatter)}
        return header, {name: array.copy() for name, array in arrays.items()}

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        lda = cls(**header["settings"])
        lda._numbers = {ast.literal_eval(text): n for n, text in enumerate(header["labels"])}
        lda._k, lda._dimension, lda._ridge = header["k"], header["dimension"], header["ridge"]
        lda._start(arrays["origin"].copy())
        lda._basis.append(arrays["basis"])
        lda._basis.scale = header["scale"]
        classes, rank = len(lda._numbers), len(lda._basis)
        lda._scatter = ClassScatter(
            arrays["counts"].reshape(classes),
            arrays["means"].reshape(classes, rank),
            arrays["within"].reshape(rank, rank),
        )
        lda.n_samples_seen_ = int(lda._scatter.counts.sum())
        return lda

    def __repr__(self) -> str:
        classes, samples = len(self._numbers), self.n_samples_seen_
        return f"<IncrementalLDA of {classes} classes from {samples} samples>"

    def _start(self, origin: Array) -> None:
        self._origin = origin  # the mean as it was at the last truncation
        self._basis = Basis(len(origin), origin.dtype)

    def _add(self, block: Array, labels: list[Hashable]) -> None:
        classes = np.array([self._numbers.setdefault(y, len(self._numbers)) for y in labels])
        self._scatter.add(self._basis.extend(block - self._origin), classes)  # steps 1 to 5
        self.n_samples_seen_ += len(block)
        self._dimension = min(self._dimension + len(block), len(self._basis))

    def _settle(self) -> None:
        # Fixed before truncating, so that truncation leaves the classifier as it is (equation 3).
        self._ridge = self._scatter.ridge(self.shrinkage / max(self._dimension, 1))
        self._cache = {}
        if self.energy is not None and self._k is None:
            energies = self._scatter.principal_axes()[0].cumsum()
            self._k = int((energies < self.energy * energies.max(initial=0)).sum()) + 1
        size = self.k_ + len(self._numbers) - 1
        if self._dimension > size + (0 if self.eager else spare_room(size)):
            self._truncate(self._kept_axes(size))

    def _kept_axes(self, size: int) -> Array:
        """Steps 6 and 9 to 11: at most `size` orthonormal rows, in coordinates."""
        _, principal = self._scatter.principal_axes()
        if self.method == "ILDAonK":
            return principal[:size]
        k, weights = self.k_, self._weights()
        # The paper's inverse square root fails when V_c loses rank. An SVD does not.
        _, strengths, minor = np.linalg.svd(weights @ principal[k:].T, full_matrices=False)
        needed = minor[strengths > 1e-11 * np.linalg.norm(weights)][: size - k]
        return np.vstack([principal[:k], needed @ principal[k:]])

    def _truncate(self, axes: Array) -> None:
        """Steps 12 to 14. The tall rotation waits until enough dropped directions pile up."""
        self._origin, self._dimension, self._cache = self.mean_, len(axes), {}
        if len(self._basis) > len(axes) + spare_room(len(axes)):
            self._basis.rotate(axes)
            self._scatter.turn(axes.T)
        else:
            self._scatter.turn(axes.T @ axes)

    def _weights(self) -> Array:
        if "weights" not in self._cache:
            self._require_samples()
            self._cache["weights"] = self._scatter.weights(self._ridge)
        return self._cache["weights"]

    def _discriminants(self) -> Array:
        if "discriminants" not in self._cache:
            self._cache["discriminants"] = self._scatter.discriminants(self._weights())
        return self._cache["discriminants"]

    def _coordinates(self, x: ArrayLike) -> Array:
        self._require_samples()
        if "mean" not in self._cache:
            self._cache["mean"] = self._scatter.mean
        samples, _ = self._checked(x)
        return np.asarray((samples - self._origin) @ self._basis.rows.T - self._cache["mean"])

    def _checked(self, x: ArrayLike) -> tuple[Array, float]:
        if not self.n_samples_seen_:
            return as_samples(x, None, None)
        return as_samples(x, len(self._origin), self._origin.dtype)
