"""An eigenspace that is updated as samples arrive."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from active_vision.errors import InputError
from active_vision.subspace.coefficients import Coefficients, ridged
from active_vision.subspace.model import Model
from active_vision.subspace.robust import least_squares, split_missing, without_outliers
from active_vision.subspace.samples import (
    Array,
    as_count,
    as_number,
    as_samples,
    as_weights,
    read_only,
)
from active_vision.subspace.stream import Stream
from active_vision.subspace.svd import BLOCK, IncrementalSVD


class Eigenspace(Model):
    """The truncated SVD of a stream of samples (Chandrasekaran et al., 1997, section 2).

    The first sample fixes the length m, and the precision: float32 if it is, else float64.
    Memory is O(m k) at rank k however long the stream, unless coefficients are kept.

    Args:
        tolerance: Each update drops the singular values at or below this, in the units of the
            data: the paper's epsilon_i.
        max_rank: The most components to keep.
        center: Model the samples about their running mean, as PCA does.
        keep_coefficients: Keep `coefficients_`, at k numbers a sample.
        forgetting: Each new sample multiplies the weights of all earlier ones by this.

    Attributes:
        n_samples_seen_: How many samples the model stands for.
    """

    _KIND, _FORMAT = "eigenspace", 2
    _SETTINGS = ("tolerance", "max_rank", "center", "keep_coefficients", "forgetting")

    def __init__(
        self,
        tolerance: float | None = None,
        max_rank: int | None = None,
        center: bool = False,
        *,
        keep_coefficients: bool = False,
        forgetting: float = 1.0,
    ) -> None:
        self.tolerance = None if tolerance is None else as_number("tolerance", tolerance, 0, 1e150)
        self.max_rank = None if max_rank is None else as_count("max_rank", max_rank, 1)
        self.center = bool(center)
        self.keep_coefficients = bool(keep_coefficients)
        self.forgetting = as_number("forgetting", forgetting, 1e-6, 1)
        self.n_samples_seen_ = 0
        self._components: Array | None = None
        self._start(None, None)

    def partial_fit(self, x: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Self:
        """Add one sample of shape (m,), or a block of shape (n, m).

        A sample of weight 2 counts as two samples do. Give one weight for each, or one for all.
        """
        samples, length = as_samples(x, self._width, self._dtype)
        if samples.ndim == 1:
            samples = samples[None]
        weights = None if sample_weight is None else as_weights(sample_weight, samples, length)
        if self._width is None and len(samples):
            self._start(samples.shape[1], samples.dtype)
        # A first block that is not too long is taken whole, which gives exactly its batch SVD.
        whole = len(samples) <= (1 if self.n_samples_seen_ else BLOCK)
        step = BLOCK if whole else self._svd.step(len(samples))
        for start in range(0, len(samples), step):
            part = slice(start, start + step)
            self._stream.add(samples[part], None if weights is None else weights[part], length)
        self.n_samples_seen_ += len(samples)
        self._components = None
        return self

    def residual(self, x: ArrayLike) -> Any:
        """The root mean square of what the model cannot reconstruct: a float, or one a row."""
        samples = self._centered(x)
        if samples.ndim == 1 and self._width and (left := self._svd.residual(samples)) is not None:
            return math.sqrt(left / self._width)
        rest = self._project(samples)
        rest -= samples
        if rest.ndim == 1:
            return math.sqrt(rest.dot(rest) / len(rest))
        return np.sqrt(np.vecdot(rest, rest) / rest.shape[1])

    def reconstruct(self, x: ArrayLike) -> Array:
        """`inverse_transform(transform(x))`, which needs no SVD while nothing is truncated."""
        return self._uncentered(self._project(self._centered(x)))

    def transform(self, x: ArrayLike) -> Array:
        """The coefficients of one sample or many along `components_`."""
        samples = self._centered(x)
        if self._width is None:
            return samples[..., :0]
        if self._components is not None:
            return np.asarray(samples @ self._components.T)
        axes = self._axes()
        return np.asarray(samples @ self._svd.basis.rows.T @ axes.T)

    def masked_transform(self, x: ArrayLike, missing: ArrayLike | None = None) -> Array:
        """One sample's coefficients, fitted to the values that are neither masked nor `missing`."""
        basis, values, _ = self._present(x, missing)
        return least_squares(basis, values)

    def robust_transform(
        self,
        x: ArrayLike,
        missing: ArrayLike | None = None,
        *,
        tolerance: float = 0.0,
        start: ArrayLike | None = None,
        steps: int = 30,
    ) -> tuple[Array, Array]:
        """As `masked_transform`, but it leaves out outliers too, and returns where they are.

        Args:
            tolerance: An error up to this size never makes an outlier.
            start: Coefficients to start from. By default they are `masked_transform`'s.
            steps: The most times that the values are weighed again.
        """
        basis, values, present = self._present(x, missing)
        first = least_squares(basis, values) if start is None else start
        if (first := as_samples(first, len(basis), self._dtype)[0]).ndim != 1:
            raise InputError(f"start must be one sample's coefficients, not {first.shape}.")
        limits = as_number("tolerance", tolerance, 0, 1e150), as_count("steps", steps, 0)
        outliers = np.zeros_like(present)
        coefficients, outliers[present] = without_outliers(basis, values, first, *limits)
        return coefficients, outliers

    def inverse_transform(self, a: ArrayLike) -> Array:
        """The samples that have these coefficients."""
        self._require_samples()
        axes = self._axes()
        coefficients, _ = as_samples(a, len(axes), self._dtype)
        return self._uncentered(coefficients @ axes @ self._svd.basis.rows)

    @property
    def rank(self) -> int:
        """The number of components. It needs no SVD while nothing has to be truncated."""
        axes = self._svd.axes()
        return len(self._svd.basis if axes is None else axes)

    @property
    def components_(self) -> Array:
        """Orthonormal rows, (rank, m), strongest first. The sign of each is arbitrary."""
        if self._components is None:
            self._components = read_only(self._svd.vectors())
        return self._components

    @property
    def singular_values_(self) -> Array:
        """One for each component, falling."""
        return self._svd.spectrum().values.astype(self._dtype)

    @property
    def explained_variance_(self) -> Array:
        """The variance along each component, as `numpy.cov` gives it with `aweights`.

        Without `center` it is the mean square.
        """
        freedom = self._stream.freedom if self.center else self._stream.weight
        return np.asarray(self._svd.spectrum().values ** 2 / (freedom or 1), self._dtype)

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each component's share of the whole variance, which includes what was truncated."""
        if math.isnan(energy := self._svd.energy()):
            raise InputError(
                "This eigenspace comes from a file of format 1, which does not say how much "
                "variance was truncated. Fit it again, or use explained_variance_."
            )
        return np.asarray(self._svd.spectrum().values ** 2 / (energy or 1), self._dtype)

    @property
    def mean_(self) -> Array:
        """The weighted mean sample with `center`, and zeros without."""
        return self._stream.mean.astype(self._dtype)

    @property
    def coefficients_(self) -> Array:
        """Every past sample as the model holds it, (n, rank): the paper's V times Sigma."""
        if self._svd.coefficients is None:
            raise AttributeError("coefficients_ needs Eigenspace(keep_coefficients=True).")
        return self._svd.coefficients.along(self._svd.spectrum().axes).astype(self._dtype)

    def products(self) -> Array:
        """`coefficients_ @ coefficients_.T`, which needs no SVD while nothing is truncated."""
        if self._svd.coefficients is None or self._svd.axes() is not None:
            return np.asarray((rows := self.coefficients_) @ rows.T)
        return self._svd.coefficients.products(len(self._svd.basis))

    def precision(self) -> Array:
        """The inverse of `products()`. Its diagonal is 1 over each sample's squared distance
        from the span of all the others."""
        if self._svd.coefficients is None or self._svd.axes() is not None:
            return np.asarray(np.linalg.inv(ridged(self.products())))
        return self._svd.coefficients.precision(len(self._svd.basis))

    def drop_coefficients(self) -> Self:
        """Stop keeping `coefficients_`."""
        vars(self)["keep_coefficients"], self._svd.coefficients = False, None
        return self

    @property
    def error_bound_(self) -> float:
        """A bound on the 2-norm of all that truncation has lost, rounding aside (1997, 2.3).

        The paper adds up the truncations' norms. Their rows are mutually orthogonal, so the
        root of the sum of their squares is a bound too, and a much closer one.
        """
        return math.sqrt(self._svd.spectrum().dropped ** 2 + self._svd.lost)

    def merge(self, other: Eigenspace) -> Self:
        """Add all that `other` has learnt, as if its samples came next. `other` is unchanged."""
        if not isinstance(other, Eigenspace):
            raise InputError(f"Only an Eigenspace can be merged, not {type(other).__name__}.")
        if (other.center, other.forgetting) != (self.center, self.forgetting):
            raise InputError("To merge, both or neither must be centred, with equal forgetting.")
        if self.keep_coefficients and not other.keep_coefficients:
            raise InputError("This eigenspace keeps coefficients, so the other must keep them too.")
        if other._width is None:
            return self
        if self._width not in (None, other._width):
            raise InputError(f"Cannot merge samples of length {other._width} and {self._width}.")
        as_samples([other._svd.basis.scale], 1, self._dtype)  # its longest sample must fit ours
        if self._width is None:
            self._start(other._width, other._dtype)
        self._stream.merge(other._stream, other.n_samples_seen_)
        self.n_samples_seen_ += other.n_samples_seen_
        self._components = None
        return self

    def truncated(self, rank: int) -> Self:
        """A copy that keeps only the first `rank` components."""
        header, arrays = self.to_state()
        if (rank := as_count("rank", rank, 0)) < self.rank:
            header["lost"] = self.error_bound_**2 + float(self.singular_values_[rank]) ** 2
            kept = np.sum(arrays["singular_values"][:rank] ** 2)
            arrays["discarded"] = np.array(self._svd.energy() - kept)
            for name in ("components", "singular_values"):
                arrays[name], arrays[f"spare_{name}"] = arrays[name][:rank], arrays[name][:0]
            if self.keep_coefficients:
                arrays["coefficients"] = arrays["coefficients"][:, :rank]
        return self.from_state(header, arrays)

    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self._stream.to_state(self.components_)
        return {"settings": self._settings(), "samples": self.n_samples_seen_} | header, arrays

    @classmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        space = cls(**header["settings"])
        if header["samples"]:
            space._start(arrays["components"].shape[1], arrays["components"].dtype)
            space._stream.restore(header, arrays)
            space.n_samples_seen_ = header["samples"]
        return space

    def __repr__(self) -> str:
        return f"<Eigenspace of rank {self.rank} from {self.n_samples_seen_} samples>"

    def _start(self, width: int | None, dtype: np.dtype[Any] | None) -> None:
        self._width, self._dtype = width, dtype
        self._svd = IncrementalSVD(width or 0, np.dtype(dtype), self.tolerance, self.max_rank)
        self._svd.coefficients = Coefficients() if self.keep_coefficients else None
        self._stream = Stream(self._svd, self.center, self.forgetting)

    def _axes(self) -> Array:
        return self._svd.spectrum().axes.astype(self._dtype)

    def _centered(self, x: ArrayLike) -> Array:
        samples, _ = as_samples(x, self._width, self._dtype)
        return samples - self.mean_ if self.center and self._width else samples

    def _present(self, x: ArrayLike, missing: ArrayLike | None) -> tuple[Array, Array, Array]:
        self._require_samples()
        filled, present = split_missing(x, missing)
        return self.components_.compress(present, 1), self._centered(filled)[present], present

    def _uncentered(self, samples: Array) -> Array:
        return samples + self.mean_ if self.center and self._width else samples

    def _project(self, samples: Array) -> Array:
        if self._width is None:
            return np.zeros_like(samples)
        axes, basis = self._svd.axes(), self._svd.basis.rows
        along = samples.dot(basis.T)
        if axes is not None:
            along = (along @ axes.T @ axes).astype(basis.dtype)
        return np.asarray(along.dot(basis))
