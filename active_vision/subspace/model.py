"""Settings, saving and loading, which both models have alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from active_vision.errors import InputError
from active_vision.storage import PathLike, load_archive, save_archive
from active_vision.subspace.samples import Array


class _Setting:
    """An attribute that can be assigned only until the model has seen a sample."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __set__(self, model: Model, value: Any) -> None:
        name, state, kind = self._name, vars(model), type(model)
        if state.setdefault(name, value) is value:
            return
        fresh = vars(kind(**model._settings() | {name: value}))
        if not model.n_samples_seen_:
            state.update(fresh)
        elif fresh[name] != state[name]:
            raise InputError(
                f"This model was fitted with {name}={state[name]!r}, which cannot change to "
                f"{value!r} now. Fit a new one."
            )


class Model(ABC):
    """A model whose whole state is a JSON header and plain arrays."""

    _KIND: ClassVar[str]
    _FORMAT: ClassVar[int] = 1
    _SETTINGS: ClassVar[tuple[str, ...]]
    n_samples_seen_: int

    def __init_subclass__(cls) -> None:
        for name in cls._SETTINGS:
            setattr(cls, name, _Setting(name))

    @abstractmethod
    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and arrays that `save` writes, for embedding in another file."""

    @classmethod
    @abstractmethod
    def from_state(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model from what `to_state` gave."""

    def save(self, path: PathLike) -> None:
        """Write an `.npz` archive at exactly this path, atomically and without pickle."""
        save_archive(path, self._KIND, self._FORMAT, *self.to_state())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. The model can go on learning."""
        header, arrays = load_archive(path, cls._KIND, cls._FORMAT)
        try:
            return cls.from_state(header, arrays)
        except (LookupError, TypeError, ValueError, SyntaxError) as error:
            raise InputError(f"{path} is a damaged {cls._KIND}. Restore it from a copy.") from error

    def _require_samples(self) -> None:
        if not self.n_samples_seen_:
            raise InputError("This model has seen no samples. Call partial_fit first.")

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._SETTINGS}
