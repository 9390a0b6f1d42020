import numpy as np
import pytest

from active_vision.errors import InputError
from active_vision.imaging.masks import object_masks
from scripts.toys.products import round_product
from tests.export.studio import overlap, photographed, render
from tests.turntables.recorded.filming import blotches, in_clutter


@pytest.fixture(scope="module")
def train():
    return render("train", range(0, 360, 30), width=256)


@pytest.mark.parametrize("backdrop", [None, blotches(24, 32, (256, 192), 5)])
def test_masks_overlap_the_renderers(train, backdrop):
    shots = photographed(train, roll=5, backdrop=backdrop)
    assert overlap(object_masks(shots.pictures), shots.masks) > 0.9
    assert overlap(object_masks(shots.pictures, shots.empty), shots.masks) > 0.97


@pytest.mark.parametrize("seed", [0, 1])  # a plain toy, and a jar with a white cap
def test_parts_that_look_alike_from_every_side_are_kept(seed, tmp_path):
    mesh = round_product(seed).save(tmp_path / "round.obj", width=256, shade=False)
    turn = render(mesh, range(0, 360, 40), width=320)
    for backdrop in (None, blotches(24, 32, (320, 240), 5)):
        shots = photographed(turn, pan=3, roll=5, backdrop=backdrop)
        assert overlap(object_masks(shots.pictures), shots.masks) > 0.93


def test_a_table_no_wider_than_the_object_is_left_out():
    shots = photographed(render("train", range(0, 360, 30), width=256, elevation=50), noise=0)
    assert overlap(object_masks(shots.pictures), shots.masks) > 0.93


def test_exposure_depth_and_grey_do_not_matter(train):
    shots = photographed(train)
    gains = np.linspace(0.8, 1, len(shots.pictures))
    dimmed = [np.uint16(p * (257 * gain)) for p, gain in zip(shots.pictures, gains, strict=True)]
    assert overlap(object_masks(dimmed), shots.masks) > 0.93
    assert overlap(object_masks([p[..., 2] / 255 for p in shots.pictures]), shots.masks) > 0.85


def test_an_object_that_never_changes_needs_the_empty_table():
    shots = photographed(render("vase", [0], width=256))
    assert not object_masks(shots.pictures * 4)[0].any()
    assert overlap(object_masks(shots.pictures, shots.empty), shots.masks) > 0.95


def test_pictures_must_share_a_shape():
    scene = in_clutter(np.zeros((48, 64, 3), np.uint8))
    with pytest.raises(InputError, match="one shape"):
        object_masks([scene, scene], scene[:100])
