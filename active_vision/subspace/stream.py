"""What an eigenspace has learnt, and what a sample adds to that, given its weight and age."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from active_vision.subspace.samples import Array
from active_vision.subspace.svd import IncrementalSVD


class Stream:
    """Feeds an SVD the rows whose scatter is the sum of w (x - mean)' (x - mean) over samples x.

    Attributes:
        mean: The weighted mean, or zeros if the stream is not centred.
        weight: The sum of the weights w, as they stand after forgetting.
        freedom: sum(w) - sum(w^2) / sum(w), kept as a sum over pairs so that nothing cancels.
    """

    def __init__(self, svd: IncrementalSVD, center: bool, forgetting: float) -> None:
        self._svd, self._center, self._forgetting = svd, center, forgetting
        self.mean = np.zeros(svd.basis.rows.shape[1])  # float64: it sums a stream of any length
        self.weight = self.freedom = 0.0

    def add(self, block: Array, weights: Array | None, length: float) -> None:
        """One update. No sample is longer than `length`."""
        count, svd, before = len(block), self._svd, self.mean
        if self._forgetting < 1:
            self._age(count)
        equal = weights is None and self._forgetting == 1
        if equal and not self._center:
            self._join(before, count, count - 1)
            svd.add(block, length)
        elif count == 1:
            weight = 1.0 if weights is None else float(weights[0])
            share = self._join(block[0], weight, 0.0)
            rows = block - before.astype(block.dtype) if self._center else block
            svd.add(rows, length * math.sqrt(weight), share * math.sqrt(weight))
        elif equal:
            svd.add(self._centered(block, np.ones(count)), length)
        else:
            ages = np.arange(count)[::-1]
            weights = self._forgetting**ages * (1 if weights is None else weights)
            roots = np.sqrt(weights).astype(block.dtype)
            longest = float((roots * np.sqrt(np.vecdot(block, block))).max())
            svd.add(roots[:, None] * self._centered(block, weights), longest)
        if svd.coefficients is not None:
            coordinates = svd.absorb()
            if self._center or weights is not None:
                coordinates = self._about_new_mean(block, before)
            svd.coefficients.append(coordinates)
        svd.trim()

    def merge(self, other: Stream, count: int) -> None:
        """Add a stream of `count` samples, as its model states it."""
        svd, theirs, before, mean = self._svd, other._svd, self.mean, other.mean
        values, axes, dropped = theirs.spectrum()
        components = axes.astype(theirs.basis.rows.dtype) @ theirs.basis.rows
        held = theirs.coefficients and theirs.coefficients.along(axes)
        # All is read before anything changes, since `other` may be this very stream.
        lost, discarded = theirs.lost + dropped**2, theirs.energy() - float(values @ values)
        scale, weight, freedom = theirs.basis.scale, other.weight, other.freedom
        self._age(count)
        move = self._join(mean, weight, freedom) * math.sqrt(weight) * (mean - before)
        svd.lost, svd.discarded = svd.lost + lost, svd.discarded + discarded
        svd.add(np.vstack([values[:, None] * components, move]), scale)
        svd.absorb()  # a Gram matrix of rows so much longer than a sample would round badly
        if svd.coefficients is not None:
            offset = self._about_new_mean(mean, before)
            svd.coefficients.append(held @ (components @ svd.basis.rows.T) + offset)
        svd.trim()

    def to_state(self, components: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        """All that has been learnt. Finding the `components` may turn the basis, so it is first."""
        svd, rank = self._svd, len(components)
        values, axes, dropped = svd.spectrum(spare=True)
        # The spare directions go too, so that a loaded model carries on as this one would.
        axes = np.vstack([svd.spectrum().axes, axes[rank:]])
        header = {
            "weights": [self.weight, self.weight * (self.weight - self.freedom)],
            "freedom": self.freedom,
            "scale": svd.basis.scale,
            "lost": svd.lost + dropped**2,
            "due": svd.due,
        }
        arrays = {
            "components": components,
            "singular_values": svd.spectrum().values.copy(),
            "mean": self.mean.copy(),
            "spare_components": axes[rank:].astype(components.dtype) @ svd.basis.rows,
            "spare_singular_values": values[rank:],
            "discarded": np.array(svd.discarded),
        }
        if svd.coefficients is not None:
            arrays["coefficients"] = svd.coefficients.along(axes)
        return header, arrays

    def restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        svd, self.mean[:] = self._svd, arrays["mean"]
        vectors = np.vstack([arrays["components"], arrays["spare_components"]])
        values = np.hstack([arrays["singular_values"], arrays["spare_singular_values"]])
        svd.restore(values.reshape(len(vectors)), vectors)
        svd.basis.scale, svd.lost, svd.due = header["scale"], header["lost"], header["due"]
        # Format 1 has no weights, and what it discarded is known only if that is nothing.
        self.weight, squares = header.get("weights", [header["samples"]] * 2)
        self.freedom = header.get("freedom", self.weight - squares / (self.weight or 1))
        unknown = svd.lost > svd.noise() ** 2
        svd.discarded = float(arrays.get("discarded", math.nan if unknown else 0))
        if svd.coefficients is not None:
            svd.coefficients.append(arrays["coefficients"].copy())

    def _age(self, count: int) -> None:
        kept = self._forgetting**count
        self.weight, self.freedom = kept * self.weight, kept * self.freedom
        self._svd.fade(math.sqrt(kept))

    def _centered(self, block: Array, weights: Array) -> Array:
        """Count a block in, and return it about the point where its scatter is what it adds."""
        before, weight = self.mean, float(weights.sum())
        shares = weights / (weight or 1)
        mean = np.einsum("i,ij", shares, block) if self._center else before
        share = self._join(mean, weight, 2 * float(shares[1:] @ weights.cumsum()[:-1]))
        if not self._center:
            return block
        return np.asarray(block - (mean + share * (before - mean)).astype(block.dtype))

    def _join(self, mean: Array, weight: float, freedom: float) -> float:
        """Count new samples in. Return the root of the old ones' share, or 1 if not centred."""
        if not weight:
            return 1.0
        total = self.weight + weight
        old, new, self.weight = self.weight / total, weight / total, total
        self.freedom = old * (self.freedom + 2 * weight) + new * freedom
        if self._center:
            self.mean = self.mean + (mean - self.mean) * new
        return math.sqrt(old) if self._center else 1.0

    def _about_new_mean(self, samples: Array, before: Array) -> Array:
        """The coordinates of new samples. Those of the old ones follow the mean from `before`."""
        assert self._svd.coefficients is not None
        basis = self._svd.basis.rows
        self._svd.coefficients.shift(basis @ (before - self.mean).astype(basis.dtype))
        return np.asarray((samples - self.mean).astype(basis.dtype) @ basis.T, np.float64)
