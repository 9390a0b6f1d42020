"""A picture's parts, each sought among an object's views, and theirs in it (Boiman et al., 2008).

A small convolutional network makes each part a point, near those that show the same part of the
same object. `scripts/fit_embedding.py` fits it.
"""

from functools import lru_cache
from math import isqrt
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from active_vision.imaging.features import once_a_frame, patches, tones
from active_vision.imaging.pictures import Image, Picture
from active_vision.recognition.descriptor import fitted, squared_distances
from active_vision.recognition.views import Vector, Views

CELLS = np.indices((16, 16), np.float32).reshape(2, -1).T - 7.5  # each part's row and column


@once_a_frame
def embed(frame: Picture) -> Image:
    """A row for each part: the squared distance at which a match is as likely true as false, in a
    picture and in a view; the log odds that it shows any object; and then its point."""
    x, (metric, *layers) = patches(frame), fitted("embedding").values()
    for layer in layers:
        side, kernel = isqrt(len(x)), isqrt(len(layer) // x.shape[1])
        rim = (kernel - 1) // 2
        padded = cv2.copyMakeBorder(x.reshape(side, side, -1), rim, rim, rim, rim, 0)
        windows = sliding_window_view(padded, (kernel, kernel, x.shape[1]))
        last = windows[:: side // 16, :: side // 16].reshape(len(CELLS), -1) @ layer[1:] + layer[0]
        x = np.maximum(last, 0)
    looks = last[:, 3:] * (metric[2] / np.linalg.norm(last[:, 3:], axis=1, keepdims=True))
    return np.hstack([last[:, :3], looks, CELLS * metric[:2]])


def match_parts(views: Views, likeliest: int, frame: Picture, elsewhere: bool) -> Vector:
    """How well the parts are found each way, and how well the matches agree in colour and place."""
    # Eight views from all round are searched, since clutter can mislead about the likeliest one.
    chosen = {likeliest, *np.argsort(views.angles)[np.arange(8) * len(views.angles) // 8].tolist()}
    each = [_parts_of(views, n, moved) for moved in {False, elsewhere} for n in chosen]
    known, shades, cells, covers = map(np.concatenate, zip(*each, strict=True))
    owners, query = np.repeat(range(len(each)), [len(e[0]) for e in each]), embed(frame)
    squares = squared_distances(query[:, 3:], known[:, 3:])
    explained = _scores(squares.min(axis=1), query[:, 0])  # the picture's parts, by the views'
    found = _scores(squares.min(axis=0), known[:, 1])  # the views' parts, in the picture
    best = owners == np.argmax(np.bincount(owners, covers * found[1]) / np.bincount(owners, covers))
    # Three accounts of where the object is: by the matches, by the network, and by the best view.
    matched, solid = explained[0], 0.5 + 0.5 * np.tanh(query[:, 2] / 2)
    expected = np.bincount(cells[best], covers[best], len(CELLS))

    match, trust = squares.argmin(axis=1), matched**2 + 1e-6
    votes = np.bincount(owners[match], trust, len(each)) / trust.sum()
    offsets = np.hstack([tones(frame, 16) - shades[match], CELLS - CELLS[cells[match]]])
    usual = np.average(offsets, 0, trust)
    spreads = np.average(np.square([offsets - usual, offsets]), 1, trust)
    spans = [np.average(CELLS**2, 0, weights) for weights in (trust, expected)]
    light, hue = np.square(offsets[:, 0] - usual[0]), np.square(offsets[:, 1:3]).sum(axis=1)
    explained = np.vstack([explained, np.exp([light / -0.01, hue / -0.003, hue / -0.03])])
    there, back = (squares[:, best].argmin(axis) for axis in (0, 1))
    mutual = np.average(back[there] == np.arange(len(there)), None, covers[best])
    evidence = [
        _means(explained, expected, matched, solid, solid * (1 - expected), solid * expected),
        _means(found, covers * best, covers * votes[owners], covers),
        np.log(np.append(spreads, spans) + 1e-3),
    ]
    return np.hstack([*evidence, usual[0], votes.max(), mutual])


@lru_cache(maxsize=2048)
def _parts_of(views: Views, view: int, moved: bool) -> tuple[Any, ...]:
    """Those on the object, with their tones, cells and covers. A view that is `moved` is put before
    the opposite backdrop, since a dark object before a light one has its outline reversed."""
    frame, mask = views.frames[view], views.masks[view].astype(np.float32)
    cover = cv2.resize(mask, (16, 16), interpolation=cv2.INTER_AREA).ravel() + 1e-3
    cells = np.flatnonzero(cover >= cover.max() / 4)
    if moved:
        other, mask = 200 if views.backdrop.mean() < 128 else 50, cv2.blur(mask, (3, 3)) ** 2
        frame = cv2.blendLinear(frame, np.full_like(frame, other), mask, 1 - mask)
    return embed(frame)[cells], tones(frame, 16)[cells], cells, cover[cells]


def _scores(squares: Image, radii: Image) -> Image:
    """The chance that each match is true, and other measures of it."""
    chance = 0.5 + 0.5 * np.tanh((odds := radii - squares) / 2)
    return np.array([chance, odds.clip(0), np.exp(-squares / 4), np.log1p(squares)])


def _means(scores: Image, *groups: Any) -> Vector:
    """For each weighted group of parts: its mean scores, and its size."""
    totals = np.sum(groups, axis=1, keepdims=True) + 0.5
    return np.hstack([groups @ scores.T / totals, np.log(totals)]).ravel()
