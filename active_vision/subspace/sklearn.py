"""Both models as scikit-learn estimators. Needs the `sklearn` extra."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from active_vision.errors import InputError
from active_vision.subspace.eigenspace import Eigenspace
from active_vision.subspace.lda import IncrementalLDA, Method
from active_vision.subspace.samples import Array, as_samples, unmasked


class _Adapter(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The fitted model is `model_`, and its learnt attributes can be read from the adapter."""

    model_: Any

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray(self._fitted().transform(self._validated(X)))

    def __getattr__(self, name: str) -> Any:
        if "model_" in vars(self) and name.endswith("_") and not name.startswith("_"):
            return getattr(self.model_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.model_.transform(self.model_.mean_))

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self._model(type(self.model_))

    def _validated(self, X: ArrayLike, *y: ArrayLike) -> Any:
        first = not self.__sklearn_is_fitted__()
        return validate_data(self, unmasked(X), *y, dtype=[np.float64, np.float32], reset=first)

    def _model(self, kind: type) -> Any:
        """A new model, or else the fitted one, which refuses any setting that has changed."""
        if not self.__sklearn_is_fitted__():
            return kind(**self.get_params())
        for name, value in self.get_params().items():
            setattr(self.model_, name, value)
        return self.model_


class EigenspaceTransformer(_Adapter):
    """`Eigenspace` as a transformer. With `center=True` it stands in for `IncrementalPCA`."""

    def __init__(
        self,
        tolerance: float | None = None,
        max_rank: int | None = None,
        center: bool = False,
        *,
        forgetting: float = 1.0,
    ) -> None:
        self.tolerance = tolerance
        self.max_rank = max_rank
        self.center = center
        self.forgetting = forgetting

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        self.__dict__.pop("model_", None)
        if sample_weight is not None and not np.any(np.asarray(sample_weight)):
            raise InputError("Every sample_weight is zero, so there is nothing to fit.")
        return self.partial_fit(X, y, sample_weight)

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        samples = self._validated(X)
        self.model_ = self._model(Eigenspace).partial_fit(samples, sample_weight=sample_weight)
        return self

    @property
    def components_(self) -> Array:
        return np.asarray(self._signs()[:, None] * self.model_.components_)

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray(super().transform(X) * self._signs())

    def inverse_transform(self, X: ArrayLike) -> Array:
        coefficients, _ = as_samples(X, self._fitted().rank, self.model_.mean_.dtype)
        return np.asarray(self.model_.inverse_transform(coefficients * self._signs()))

    def _signs(self) -> Array:
        """As in scikit-learn's `PCA`, the largest value of each component is positive."""
        rows = self.model_.components_
        return np.asarray(np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]))


class IncrementalLDAClassifier(ClassifierMixin, _Adapter):  # type: ignore[misc]
    """`IncrementalLDA` as a classifier and transformer. Here `classes_` is sorted."""

    def __init__(
        self,
        method: Method = "ILDAaPCA",
        *,
        k: int | None = None,
        energy: float | None = None,
        shrinkage: float = 0.1,
        eager: bool = False,
    ) -> None:
        self.method = method
        self.k = k
        self.energy = energy
        self.shrinkage = shrinkage
        self.eager = eager

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.__dict__.pop("model_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: Any = None) -> Self:
        """`classes` is accepted and ignored: a new class may come at any time."""
        samples, labels = self._validated(X, y)
        known = unique_labels(labels, *[self.classes_] if self.__sklearn_is_fitted__() else [])
        self.model_ = self._model(IncrementalLDA).partial_fit(samples, labels)
        self.classes_: Array = known
        self._order = np.argsort(self.model_.classes_)
        return self

    @property
    def centers_(self) -> Array:
        return np.asarray(self.model_.centers_[self._order])

    def predict(self, X: ArrayLike) -> Array:
        return np.asarray(self._fitted().predict(self._validated(X)), self.classes_.dtype)

    def decision_function(self, X: ArrayLike) -> Array:
        scores: Array = self._fitted().decision_function(self._validated(X))[:, self._order]
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores
