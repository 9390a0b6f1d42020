"""Naming: incremental LDA on the descriptors of each object's views and of made-up copies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from active_vision.errors import InputError
from active_vision.imaging.augmentation import augmented
from active_vision.imaging.features import greyed, is_grey
from active_vision.imaging.pictures import Picture
from active_vision.recognition.descriptor import Descriptor, fitted
from active_vision.recognition.views import Views
from active_vision.subspace import IncrementalLDA

PLAIN, COPIES = 8, 72  # the pictures that one enrolment teaches, however many views it has
PRINCIPAL = 256  # the paper's k: what truncation keeps besides the discriminant directions
SHORTLIST = 3


class Discriminant:
    """It keeps the descriptors that it has learnt, its `lessons`, so that it can forget a name."""

    def __init__(self, descriptor: Descriptor) -> None:
        self._descriptor = descriptor
        self.lda = IncrementalLDA(k=PRINCIPAL)
        self.lessons: dict[str, Any] = {}
        self._centres: dict[str, tuple[Any, float]] = {}

    def learn(self, name: str, views: Views) -> None:
        random, count = np.random.default_rng(self.lda.n_samples_seen_), len(views.angles)
        frames = list(views.frames[np.arange(PLAIN) * count // PLAIN])
        for number, view in enumerate(np.arange(COPIES) * count // COPIES):
            copy = augmented(views.frames[view], views.masks[view], number, random)
            frames.append(greyed(copy) if views.grey else copy)
        rows = np.array([self._describe(frame) for frame in frames])
        self.lda.partial_fit(rows, [name] * len(rows))
        self.lessons[name] = np.vstack([self.lessons.get(name, rows[:0]), rows], dtype=np.float16)
        self._centres.pop(name, None)

    def forget(self, name: str) -> None:
        del self.lessons[name]
        self.lda = IncrementalLDA(k=PRINCIPAL)
        if labels := [other for other, rows in self.lessons.items() for _ in rows]:
            self.lda.partial_fit(np.vstack(list(self.lessons.values()), dtype=np.float32), labels)

    def shortlist(self, frame: Picture, classes: Sequence[int]) -> dict[str, float]:
        """The best of these classes and its look-alikes, with the log odds by which each trails."""
        scores = self.lda.decision_function(self._describe(frame))[classes]
        names, lags = self.lda.classes_[classes], (scores.max() - scores) / fitted()["excess"]
        found: dict[str, float] = {}
        most = SHORTLIST * (2 if is_grey(frame) else 1)  # words tell less without colour
        for n in np.argsort(lags, kind="stable"):
            alike = not found or self._alike(names.item(n), next(iter(found)))
            if len(found) >= most and not alike:
                break
            found[names.item(n)] = 0.0 if alike else float(lags[n])
        return found

    def agrees(self, views: Views, lesson: Any) -> bool:
        """Whether a saved lesson, which starts with the first view, came from this descriptor."""
        row, saved = self._describe(views.frames[0]), lesson[0]
        return len(row) == len(saved) and np.linalg.norm(row - saved) <= 0.1 * np.linalg.norm(row)

    def _alike(self, *pair: str) -> bool:
        """Whether two classes' means are hardly further apart than the luck of the copies makes
        them. The discriminant's choice between them is then luck too."""
        for name in set(pair) - self._centres.keys():
            rows = self.lessons[name].astype(np.float32)
            self._centres[name] = rows.mean(axis=0), rows.var(axis=0).sum() / len(rows)
        (one, noise), (other, more) = (self._centres[name] for name in pair)
        return bool(np.square(one - other).sum() <= 2 * (noise + more))

    def _describe(self, frame: Picture) -> Any:
        row = np.asarray(self._descriptor(frame.copy()), np.float32).ravel()
        if not row.size or not np.abs(row).max() <= np.finfo(np.float16).max:
            raise InputError("The descriptor must give a row of numbers between -65504 and 65504.")
        return row
