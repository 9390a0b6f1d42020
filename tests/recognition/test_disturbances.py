"""A hand in the way, another backdrop, masks, and the part that the discriminant plays."""

import cv2
import numpy as np
import pytest

from active_vision import Gallery, IncrementalLDA, InputError
from active_vision.imaging.turn_masks import find_masks
from active_vision.recognition.views import separation

BLOCKS = np.random.default_rng(2).integers(30, 230, (12, 12, 3), np.uint8)
CLUTTER = cv2.resize(BLOCKS, (128, 128), interpolation=cv2.INTER_CUBIC)


def behind_a_hand(picture, mask, share=0.3):
    """It comes in from the right, until it hides this share of the object."""
    rows, columns = np.indices(mask.shape)
    reach = np.hypot((columns - 128) / 2, rows - 70)
    return np.where((reach < np.quantile(reach[mask], share))[..., None], HAND, picture)


def before(backdrop):
    return lambda picture, mask: np.where(mask[..., None], picture, np.uint8(backdrop))


HAND = np.uint8([215, 160, 135])
CHANGES = {
    "hand": behind_a_hand,
    "white": before(255),
    "green": before([40, 150, 60]),
    "clutter": before(CLUTTER),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_names_objects_and_refuses_strangers(gallery, shot, change):
    def answer(scene, angle):
        return gallery.recognize(change(shot(scene, angle), shot(scene, angle, "mask"))).name

    named = [answer(name, angle) == name for name in gallery for angle in (20, 155, 290)]
    assert np.mean(named) >= 0.9
    assert {answer(scene, 0) for scene in ("toadstool", "gear", "twin-a")} == {None}


def test_the_angle_comes_from_the_visible_pixels(turn, shot):
    gallery = Gallery()
    gallery.enroll("train", *turn("train", 36))
    for change in CHANGES.values():
        angles = np.array([20, 44, 87])
        pictures = [change(shot("train", a), shot("train", a, "mask")) for a in angles]
        found = np.array([gallery.recognize(picture).angle for picture in pictures])
        assert np.median(separation(found, angles)) < 2


def test_a_mask_picks_one_object_out_of_two(gallery, shot):
    mask = shot("robot", 20, "mask")
    both = before(shot("duck", 20))(shot("robot", 20), mask)
    untouched = both.copy()
    for form in (mask, mask * np.uint8(255), mask / 1):
        assert gallery.recognize(both, mask=form).name == "robot"
    assert gallery.recognize(both, mask=np.zeros_like(mask)).name is None
    assert (both == untouched).all()
    with pytest.raises(InputError, match=r"its picture's shape, \(128, 128\)"):
        gallery.recognize(both, mask=mask[:64])


def test_masks_enroll_an_object_whose_backdrop_never_stands_still(turn, shot):
    (pictures, angles), gallery = turn("duck", 8), Gallery()
    masks = [shot("duck", angle, "mask") for angle in angles]
    carried = [before(np.roll(CLUTTER, 15 * n, 1))(pictures[n], masks[n]) for n in range(8)]
    for bad, cause in ((masks[:7], "each of 8 pictures, not 7"), (np.zeros_like(masks), "blank")):
        with pytest.raises(InputError, match=cause):
            gallery.enroll("duck", carried, masks=bad)
    gallery.enroll("duck", carried, masks=masks)
    assert [gallery.recognize(p).name for p in (shot("duck", 20), CLUTTER)] == ["duck", None]


def test_the_discriminant_does_the_naming(gallery, shot, monkeypatch):
    """If its scores are turned upside down, nothing else finds the right name."""
    scores = IncrementalLDA.decision_function
    monkeypatch.setattr(IncrementalLDA, "decision_function", lambda lda, x: -scores(lda, x))
    assert {gallery.recognize(shot(name, 20)).name for name in gallery} == {None}


def test_the_discriminant_names_alone_after_truncation(gallery, shot):
    lda = gallery._discriminant.lda
    assert lda.method == "ILDAaPCA"
    assert lda.rank < 0.75 * min(lda.n_samples_seen_, len(lda.mean_))
    for name in gallery:
        picture = CHANGES["clutter"](shot(name, 20), shot(name, 20, "mask"))
        assert next(iter(gallery.look(picture).shortlist)) == name


def test_an_object_that_sweeps_the_whole_picture_gets_its_own_outline():
    truth = np.zeros((8, 128, 128), np.uint8)
    for view, mask in enumerate(truth):
        cv2.ellipse(mask, (64, 64), (62, 20), 0 if view % 4 else 90, 0, 360, 1, -1)
    grain = np.random.default_rng(0).integers(0, 40, (8, 128, 128, 1))
    pictures = np.where(truth[..., None], np.add([150, 90, 40], grain), 24).astype(np.uint8)
    masks = np.array(find_masks(pictures))
    assert (masks & truth).sum() / (masks | truth).sum() > 0.85
