"""Families of look-alikes. Members share their build, colours and style of print, as real goods do.

So whatever learns to tell them apart cannot go by colour alone.
"""

import string

import cv2
import numpy as np

from scripts.toys.products import random_product
from scripts.toys.shapes import rod, tube
from scripts.toys.toy import Toy

MEMBERS = 16  # seeds with the same quotient by this are one family
_CARTON, _CAR, _ANIMAL = 0, 4, 9


def look_alike(seed):
    random, family = np.random.default_rng(seed), np.random.default_rng([seed // MEMBERS, 1])
    kinds = family.choice([*range(8), _CARTON, _CARTON, _CAR, _CAR, _ANIMAL, _ANIMAL], 2)
    kind = random.choice(kinds, p=(0.7, 0.3))
    toy = _animal(random) if kind == _ANIMAL else random_product(seed, kind)
    ground = family.uniform(90, 250) * family.normal(1, family.uniform(0, 0.4), 3)
    inks = [family.uniform(0.1, 0.7) * ground, *family.uniform(20, 240, (2, 3))]
    marks, grain = family.choice([10, 50, 120, 200, 300, 500]), family.uniform(0.01, 0.12)
    colours = np.array([ground, *inks[: family.integers(1, 4)]])
    paint = _printed(random, colours * random.normal(1, 0.03, colours.shape), marks, grain)
    if kind == _ANIMAL or family.random() < 0.65:  # wheels and windows keep their own colour
        toy.parts = [
            (shape, own if isinstance(own, str) else paint, glows)
            for shape, own, glows in toy.parts
        ]
    return toy


def _printed(random, colours, marks, grain):
    """Paint with lines of words, rules and panels, projected onto each face from its own side."""
    side = 160  # texels to the unit of length
    sheet = np.full((2 * side, 3 * side, 3), colours[0].clip(0, 255), np.uint8)
    for size in np.sort(2 ** random.uniform(0, 1, marks) ** 3 * 7 - 4)[::-1]:
        size *= random.choice([1, 1, 1, 2, 3])
        ink, at = random.choice(colours[1:]).tolist(), random.integers((3 * side, 2 * side))
        match random.integers(8):
            case 0:
                cv2.rectangle(sheet, at, at + np.int_(size * random.uniform(0.3, 3, 2)), ink, -1)
            case 1:
                cv2.line(sheet, at, at + random.permutation([0, int(9 * size)]), ink, 2)
            case 2:
                cv2.circle(sheet, at, int(size), ink, random.choice([-1, 2]))
            case _:
                word = "".join(random.choice(list(string.ascii_letters), random.integers(3, 9)))
                cv2.putText(sheet, word, at, 0, size / 22, ink, 1 + int(size / 10), cv2.LINE_AA)
    mottle = cv2.resize(random.normal(size=random.integers(8, 120, 2)), sheet.shape[1::-1])
    sheet = (sheet * (1 + grain * mottle[..., None])).clip(0, 255)

    def paint(points):
        normals = np.cross(*np.gradient(points, axis=(0, 1)))
        axis = np.abs(normals).argmax(axis=-1)
        x, y, z = np.moveaxis(points, -1, 0)
        across = np.where(axis == 0, y, x) + 0.5 + axis
        down = np.where(axis == 2, y + 0.5, 1 - z) + (
            np.choose(axis, np.moveaxis(normals, -1, 0)) > 0
        )
        return sheet[np.int_(side * down) % (2 * side), np.int_(side * across) % (3 * side)]

    return paint


def _animal(random):
    """An unpainted beast on two legs or four. It is thin, which few products are."""
    toy, size = Toy(), random.uniform
    girth, height, neck = size(0.07, 0.22), size(0.25, 0.5), size(-0.1, 0.35)
    spine = np.c_[(-size(0.4, 0.9), -0.3, 0, 0.25, 0.4, size(0.5, 0.7)), np.zeros((6, 2))]
    spine += random.normal(0, 0.03, (6, 3))
    spine[:, 2] += height + np.array([size(-0.2, 0.2), 0, 0, 0, neck, neck - size(0, 0.15)])
    toy.add(tube(spine, girth * size(0.7, 1.1, 6) * (0.1, 0.6, 1.1, 0.9, 0.6, 0.4), 24, 12), None)
    toy.add(rod(0.03, size(0.1, 0.3), 0.01, 6).at(0.4, 0.05, height + neck).pair("y"), None)
    for x in (-0.2, 0.2)[: random.choice([1, 2, 2])]:
        for y in (-0.6 * girth, 0.6 * girth):
            leg = np.c_[x + random.normal(0, 0.04, 3), [y] * 3, (height, height / 2, 0)]
            toy.add(tube(leg, girth * np.array([0.55, 0.3, 0.25]), 8, 8), None)
    return toy
