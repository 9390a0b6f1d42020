"""Class labels: any hashable in memory, and any Python literal on disk."""

import ast
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.subspace.samples import Array


def as_labels(y: Any, count: int | None) -> list[Hashable]:
    """Return one label for each of `count` rows. None stands for a lone sample of shape (m,)."""
    if isinstance(y, np.ndarray):
        y = y.tolist()
    if count is None:
        y = y if isinstance(y, list) else [y]
    elif isinstance(y, str | bytes) or not isinstance(y, Iterable):
        raise InputError(f"Give one label for each row, such as [{y!r}] * {count}.")
    elif isinstance(y, set | frozenset | dict) or getattr(y, "ndim", 1) > 1:
        raise InputError(f"Give the labels as a list in the rows' order, not a {type(y).__name__}.")
    labels = [_plain(label) for label in y]
    expected = 1 if count is None else count
    if len(labels) != expected:
        raise InputError(f"Got {len(labels)} labels for {expected} samples. Give one for each.")
    try:
        distinct = set(labels)
    except TypeError as error:
        raise InputError(f"Labels must be hashable, such as strings: {error}.") from error
    if any(type(label).__name__ == "NAType" or label != label for label in distinct):
        raise InputError("A label is NaN or missing. Name its class, or leave the sample out.")
    return labels


def label_array(labels: Sequence[Hashable]) -> Array:
    """A plain array if that keeps every label as it is, and else an array of objects."""
    if len(kinds := set(map(type, labels))) == 1 and kinds <= {bool, int, float, str}:
        plain = np.array(labels)
        if plain.tolist() == list(labels):
            return plain
    return np.fromiter(labels, object, len(labels))


def label_to_text(label: Hashable) -> str:
    try:
        if ast.literal_eval(text := repr(label)) == label:
            return text
    except ValueError, SyntaxError:
        pass
    raise InputError(
        f"The label {label!r} cannot be saved. Use strings, bytes, numbers, or tuples of them."
    )


def _plain(label: Any) -> Any:
    if type(label) is tuple:
        return tuple(map(_plain, label))
    return label.item() if isinstance(label, np.number | np.character | np.bool_) else label
