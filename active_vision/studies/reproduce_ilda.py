"""Figures 2 to 4 of Skočaj et al. (section 5): three incremental LDAs against the batch one."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np

from active_vision.exploration.threads import one_blas_thread
from active_vision.storage import PathLike, prepare_folder
from active_vision.studies.labelled import Labelled, Progress, flatten, load_labelled
from active_vision.studies.reproduce import Claim, Reproduction, column
from active_vision.subspace import IncrementalLDA
from active_vision.subspace.lda import Method

METHODS = ("batchLDA", *get_args(Method))
EXPERIMENTS = ("new instances", "new classes")
_ENERGY = 0.8
_MOST_CLASSES = 50


def reproduce_ilda(
    data: PathLike | None, out: PathLike, progress: Progress = lambda *_: None
) -> Reproduction:
    """Add instances, then classes, and write `ilda.csv` and `claims.csv` to `out`."""
    folder = prepare_folder(out)
    pictures = load_labelled(data, _split, least=6, most_classes=_MOST_CLASSES, progress=progress)
    classes, each = pictures.train.shape[:2]
    index = np.arange(classes * each).reshape(classes, each)
    # The starting model's images, then those added between one test and the next.
    rounds = [index[:, :2].ravel(), *index.T[2:]], [index[:2].ravel(), *index[2:]]
    rows: list[dict[str, Any]] = []
    with one_blas_thread():
        for experiment, batches in zip(EXPERIMENTS, rounds, strict=True):
            for row in _learn(pictures, batches):
                rows.append({"experiment": experiment, **row})
                progress(len(rows), len(METHODS) * sum(map(len, rounds)), f"Adding {experiment}")
    result = Reproduction(pictures, rows, _judge(rows))
    result.save(folder, "ilda")
    return result


def _split(classes: int, count: int) -> tuple[Sequence[int], Sequence[int]]:
    """The paper's splits: 9 and 10 of Sheffield's 19 pictures, 14 and 58 of COIL's 72."""
    if count < 36:
        return range(1, count, 2), range(0, count, 2)
    train = range(0, count, max(5, count // 14))[: min(count // 5, 14)]
    rest = [position for position in range(count) if position not in train]
    return train, rest[:: max(1, len(rest) // 58)]


def _learn(pictures: Labelled, batches: Sequence[np.ndarray]) -> Iterator[dict[str, Any]]:
    (train, labels), (test, truth) = flatten(pictures.train), flatten(pictures.test)
    # Every model lies in the span of the training images, so coordinates there serve as pixels do.
    axes = np.linalg.qr(train.T)[0]
    train, test = train @ axes, test @ axes
    seen = batches[0]
    models: dict[str, IncrementalLDA] = {
        method: IncrementalLDA(method, energy=_ENERGY, eager=True) for method in get_args(Method)
    }
    for model in models.values():
        model.partial_fit(train[seen], labels[seen])
    for batch in [seen[:0], *batches[1:]]:
        for model in models.values():
            for image in batch:
                model.partial_fit(train[image], labels[image])
        seen = np.concatenate([seen, batch])
        whole = IncrementalLDA(k=len(seen)).partial_fit(train[seen], labels[seen])
        known = truth <= labels[seen].max()
        for method, model in {"batchLDA": whole, **models}.items():
            yield {
                "method": method,
                "images": len(seen),
                "classes": len(model.classes_),
                "dimension": model.rank,
                "recognition": float(100 * np.mean(model.predict(test[known]) == truth[known])),
            }


def _judge(rows: list[dict[str, Any]]) -> list[Claim]:
    """A method is judged by its mean over the curve, after the starting model that all share."""
    claims = []
    for experiment, trend, sign in zip(EXPERIMENTS, ("rises", "falls"), (1, -1), strict=True):
        curve = partial(column, rows, "recognition", experiment=experiment)
        batch, ours, on_k, on_l = (round(float(curve(method=m)[1:].mean()), 1) for m in METHODS)
        first, last = curve(method="ILDAaPCA")[[0, -1]].tolist()
        judged = [
            (f"recognition {trend}", f"{first:.1f}% to {last:.1f}%", sign * (last - first) > 0),
            ("ILDAaPCA is nearly as good as batch LDA", _pair(ours, batch), ours >= batch - 1.5),
            ("ILDAaPCA beats ILDAonK", _pair(ours, on_k), ours > on_k),
            ("ILDAonL is the worst", _pair(on_l, min(ours, on_k)), on_l < min(ours, on_k)),
        ]
        claims += [
            Claim(f"With {experiment}, {said}", found, holds) for said, found, holds in judged
        ]
    return claims


def _pair(first: float, second: float) -> str:
    return f"{first:.1f}% against {second:.1f}% on average"
