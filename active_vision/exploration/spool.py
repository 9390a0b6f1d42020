"""Arrays that wait in a temporary file, and sums over many long vectors a strip at a time."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_IN_MEMORY = 20_000_000  # bytes; a spool that grows larger moves to the disk
_STRIP = 1_000_000  # values, of all the vectors together


class Spool:
    """A temporary file, which lasts while anything refers to one of its arrays."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._seeking = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, array: NDArray[Any]) -> Spooled:
        with self._seeking:
            place = self._file.seek(0, 2)
            self._file.write(array.tobytes())
        return Spooled(self, place, array.shape, array.dtype)

    def read_into(self, array: NDArray[Any], place: int) -> NDArray[Any]:
        with self._seeking:
            self._file.seek(place)
            self._file.readinto(array.data)
        return array


@dataclass(frozen=True)
class Spooled:
    """Stands for an array. `numpy.asarray` reads it all, and a slice of a flat one reads a part."""

    spool: Spool
    place: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def ravel(self) -> Self:
        return replace(self, shape=(int(np.prod(self.shape)),))

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self.spool.read_into(np.empty(self.shape, self.dtype), self.place), dtype)

    def __getitem__(self, part: slice) -> NDArray[Any]:
        start, stop, _ = part.indices(len(self))
        place = self.place + start * self.dtype.itemsize
        return self.spool.read_into(np.empty(stop - start, self.dtype), place)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self.__array__(),)


type Held = NDArray[Any] | Spooled


@dataclass
class Unspooled(Sequence[Any]):
    """Reads each array when it is reached."""

    held: Sequence[Held]

    def __len__(self) -> int:
        return len(self.held)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self.held[index])


def strips(vectors: Sequence[Held]) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """The vectors as rows of a matrix, a few of its columns at a time."""
    width = max(_STRIP // len(vectors), 4096)
    for start in range(0, len(vectors[0]), width):
        columns = slice(start, start + width)
        yield columns, np.array([vector[columns] for vector in vectors], np.float64)


def products(vectors: Sequence[Held], others: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """Those of each vector with each row of `others`, or else with each other."""
    parts = (rows @ (rows if others is None else others[:, at]).T for at, rows in strips(vectors))
    return np.asarray(sum(parts))
