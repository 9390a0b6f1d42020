"""The check of a picture's parts, and the cases in which parts alone would mislead."""

import cv2
import numpy as np
import pytest
from scipy.signal import correlate

from active_vision import Gallery
from active_vision.imaging.features import patches
from active_vision.imaging.pictures import Crop
from active_vision.recognition.descriptor import fitted
from active_vision.recognition.parts import embed
from active_vision.recognition.views import Framing
from tests.recognition.test_disturbances import CLUTTER


def test_the_embedding_is_the_stored_convolutions(shot):
    frame = Framing().frame(shot("robot", 20))
    x, (metric, *layers) = patches(frame).reshape(32, 32, -1), fitted("embedding").values()
    for layer, side, rim, stride in zip(
        layers, (4, 3, 3, 1), (1, 1, 1, 0), (2, 1, 1, 1), strict=True
    ):
        padded = np.pad(x.clip(0) if side < 4 else x, [(rim, rim), (rim, rim), (0, 0)])
        kernels = layer[1:].T.reshape(-1, side, side, x.shape[2])
        x = (
            np.dstack([correlate(padded, k, "valid", "fft") for k in kernels])[::stride, ::stride]
            + layer[0]
        )
    x, found = x.reshape(256, -1), embed(frame)
    assert found[:, :3] == pytest.approx(x[:, :3], abs=0.01)
    unit = x[:, 3:] / np.linalg.norm(x[:, 3:], axis=1, keepdims=True)
    assert found[:, 3:-2] == pytest.approx(metric[2] * unit, abs=0.01)


def test_the_table_in_one_views_mask_does_not_vouch_for_a_stranger(shot):
    names = ("duck", "robot", "rocket", "teapot")
    for name in names:
        gallery = Gallery()
        gallery.enroll(name, [shot(name, 45)], [45])
        named = {other for other in names if gallery.recognize(shot(other, 20)).name}
        assert named == {name}


def test_a_poor_mask_does_not_make_the_enrolled_backdrop_look_new():
    """A pot fills the picture, and only its lid is seen to turn."""
    pot, lid = np.zeros((2, 128, 128), np.uint8)
    cv2.circle(pot, (64, 64), 60, 180, -1)
    lid[10:20, 50:80] = 1
    gallery = Gallery()
    gallery.enroll("pot", [pot] * 4, masks=[lid] * 4, crop=Crop(0, 0, 128, 128))
    assert gallery._objects["pot"].backdrop.tolist() == [0, 0, 0]
    assert gallery.recognize(pot).name == "pot"


def test_grey_cars_and_cartons_are_told_from_their_like(shared):
    """Clean, and before clutter. One of each pair is a stranger."""

    def picture(number, view):
        return cv2.imread(shared / f"data/photos/coil-20/obj{number}__{view}.png", 0)

    gallery, backdrop, right = Gallery(), CLUTTER[..., 1], []
    for number in (3, 5):
        gallery.enroll(str(number), [picture(number, view) for view in range(0, 72, 9)])
    for number, name in ((3, "3"), (19, None), (5, "5"), (9, None)):
        clean = [picture(number, view) for view in range(2, 72, 6)]
        pictures = clean + [np.where(each > 20, each, backdrop) for each in clean]
        right += [gallery.recognize(each).name == name for each in pictures]
    assert np.mean(right) >= 0.92  # the car is often unknown end-on
