"""Time Eigenspace and IncrementalLDA beside their peers on COIL-20, and print Markdown tables.

    ACTIVE_VISION_DATA=folder python -m scripts.benchmark_engine [speed] [sizes] [reading] [lda]

The folder holds data/photos/coil-20. Needs the `benchmark` extra. Every method gets the better of
one BLAS thread and all. Our times cover a whole stream and the final `components_`. The slow
peers are timed on a sample of their updates, once they are at full rank.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pymor.algorithms.hapod import inc_vectorarray_hapod
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace
from river.preprocessing import SVD
from sklearn.decomposition import IncrementalPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from active_vision import Eigenspace, IncrementalLDA
from active_vision.turntables.recorded.pictures import read_picture
from scripts.tables import print_table

BLOCK = 120
PATIENCE = 0.4  # seconds after which a measurement is not repeated


def read_coil():
    folder = Path(os.environ["ACTIVE_VISION_DATA"], "data", "photos", "coil-20")
    views = [[read_picture(folder / f"obj{n}__{i}.png") for i in range(72)] for n in range(1, 21)]
    return np.array(views) / np.float32(255)


def stream(coil, size, every):
    frames = coil[:, ::every].reshape(-1, 128, 128)
    return np.array([cv2.resize(f, size, interpolation=cv2.INTER_AREA).ravel() for f in frames])


def milliseconds(work, count=1):
    """The best time for each of `count` items, and what `work` returned."""
    best = float("inf")
    for threads in (1, None):
        with threadpool_limits(threads):
            deadline = time.perf_counter() + PATIENCE
            while (began := time.perf_counter()) < deadline:
                result = work()
                best = min(best, time.perf_counter() - began)
    return 1000 * best / count, result


def ours(frames, block, read=False, **settings):
    def work():
        space = Eigenspace(**settings)
        for update in frames if block == 1 else np.split(frames, len(frames) // block):
            if read:
                space.residual(update)
            space.partial_fit(update)
        return space.components_

    return milliseconds(work, len(frames))


def river(frames, rank):
    def as_dict(frame):
        return dict(enumerate(frame.tolist()))

    model = SVD(n_components=rank, warmup_size=rank + 1, seed=0)
    for frame in frames[: rank + 2]:
        model.learn_one(as_dict(frame))
    later = [as_dict(frame) for frame in frames[rank + 2 :][: 12 if frames.shape[1] < 1e5 else 2]]
    return milliseconds(lambda: [model.learn_one(frame) for frame in later], len(later))[0]


def scikit_learn(frames, rank, block):
    model = IncrementalPCA(n_components=rank).partial_fit(frames[:rank])
    return milliseconds(lambda: model.partial_fit(frames[rank : rank + block]), block)[0]


def pymor(frames, error):
    """It takes an error and finds a rank, so it gets the batch SVD's error at ours."""
    vectors = NumpyVectorSpace.from_numpy(frames.T.astype(np.float64))
    steps, mean_error = len(frames) // BLOCK, error / np.sqrt(len(frames))
    spent, (modes, _, _) = milliseconds(
        lambda: inc_vectorarray_hapod(steps, vectors, mean_error, 0.9), len(frames)
    )
    return spent, len(modes)


def floor(frames, rank):
    basis = frames[:rank].copy()
    return milliseconds(lambda: [(basis @ frame @ basis)[0] for frame in frames[:40]], 40)[0]


def best_error(frames, rank):
    """The Frobenius norm of what the batch SVD leaves."""
    exact = frames.astype(np.float64)
    return np.sqrt(np.linalg.eigvalsh(exact @ exact.T)[:-rank].sum())


def excess(frames, components, best):
    left = frames - frames @ components.T @ components
    return f"{np.sqrt(np.vecdot(left, left).sum(dtype=np.float64)) / best - 1:+.2%}"


def beside(peer, own):
    return f"{peer:.4g} ({peer / own:.1f}x)"


def compare(frames, rank):
    best = best_error(frames, rank)
    single, by_frame = ours(frames, 1, max_rank=rank)
    block, by_block = ours(frames, BLOCK, max_rank=rank)
    hapod, modes = pymor(frames, best)
    least, peer = floor(frames, rank), river(frames, rank)
    asked, _ = ours(frames, 1, True, max_rank=rank)
    return {
        "One frame a call: ours": f"{single:.3g}",
        "River `learn_one`": beside(peer, single),
        "`residual`, then the update: ours": f"{asked:.3g}",
        "River's update alone": beside(peer, asked),
        "scikit-learn `IncrementalPCA`": beside(scikit_learn(frames, rank, 1), single),
        "Two products (ours over it)": f"{least:.3g} ({single / least:.1f}x)",
        "Our error over batch SVD's": excess(frames, by_frame, best),
        f"Blocks of {BLOCK}: ours": f"{block:.3g}",
        "pyMOR `inc_vectorarray_hapod`": f"{beside(hapod, block)}, rank {modes}",
        "scikit-learn, in blocks": beside(scikit_learn(frames, rank, BLOCK), block),
        "Our error in blocks": excess(frames, by_block, best),
    }


def print_columns(title, columns):
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    print_table(title, ["", *columns], rows)


def speed(coil):
    frames = stream(coil, (128, 128), 3)
    columns = {f"Rank {rank}": compare(frames, rank) for rank in (20, 64)}
    print_columns("Milliseconds for each of 480 float32 frames, 128 x 128", columns)


def sizes(coil):
    columns = {
        "32 x 32, rank 20": compare(stream(coil, (32, 32), 3), 20),
        "640 x 480 (enlarged), rank 20": compare(stream(coil, (640, 480), 6), 20),
        "128 x 128, rank 300": compare(stream(coil, (128, 128), 2), 300),
    }
    print_columns("Milliseconds a frame at other sizes", columns)


def reading(coil):
    frames = stream(coil, (128, 128), 3)
    exact, columns = frames.astype(np.float64), {}
    for rank in (20, 64):
        times = {
            "float64, one frame a call": ours(exact, 1, max_rank=rank),
            f"float64, blocks of {BLOCK}": ours(exact, BLOCK, max_rank=rank),
            "float64, `residual`, then the update": ours(exact, 1, True, max_rank=rank),
            "float32, the same, centred and forgetting": ours(
                frames, 1, True, max_rank=rank, center=True, forgetting=0.99
            ),
            "float32, truncating at each update": ours(frames, 1, tolerance=0, max_rank=rank),
        }
        columns[f"Rank {rank}"] = {name: f"{spent:.3g}" for name, (spent, _) in times.items()}
    print_columns("Milliseconds a frame in our other modes, 128 x 128", columns)


def learn(train, start, later, test, labels):
    """Start from the images at `start`, then add those at `later`, predicting after each."""
    x, y = train.reshape(280, -1), np.repeat(np.arange(20), 14)

    def work(**settings):
        model = IncrementalLDA(**settings).partial_fit(x[start], y[start])
        for index in later:
            model.partial_fit(x[index], y[index]).predict(test[index])
        return model

    batch = LinearDiscriminantAnalysis()
    refit, _ = milliseconds(partial(batch.fit, x, y))
    column = {"Refitting scikit-learn's LDA": f"{refit:.3g} ms, {batch.score(test, labels):.1%}"}
    for name, settings in {"default": {}, "paper's k": {"energy": 0.8, "eager": True}}.items():
        spent, model = milliseconds(partial(work, **settings), len(later))
        correct = np.mean(model.predict(test) == labels)
        column[f"Our update and prediction, {name}"] = (
            f"{spent:.3g} ms ({refit / spent:.0f}x), {correct:.1%}"
        )
    return column


def lda(coil):
    views, chosen = coil.reshape(20, 72, -1), np.arange(0, 70, 5)
    test = np.delete(views, chosen, axis=1).reshape(20 * 58, -1)
    index = np.arange(280).reshape(20, 14)
    run = partial(learn, views[:, chosen], test=test, labels=np.repeat(np.arange(20), 58))
    columns = {
        "New instances": run(index[:, :2].ravel(), index[:, 2:].T.ravel()),
        "New classes": run(index[:2].ravel(), index[2:].ravel()),
    }
    print_columns("LDA on 280 images: time, and the share of 1,160 others named correctly", columns)


if __name__ == "__main__":
    set_log_levels({"pymor": "ERROR"})
    parts = {part.__name__: part for part in (speed, sizes, reading, lda)}
    images = read_coil()
    for name in sys.argv[1:] or parts:
        parts[name](images)
