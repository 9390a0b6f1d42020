import numpy as np
import pytest

from active_vision.errors import InputError
from active_vision.imaging.crop import check_crop, choose_crop
from active_vision.imaging.pictures import Crop, working_image
from active_vision.turntables import open_source
from tests.turntables.recorded.filming import drum, in_clutter, roughened


def find_crop(pictures):
    images = [working_image(picture, 320, color=True) for picture in pictures]
    return choose_crop("auto", pictures[0].shape[1::-1], len(images), images.__getitem__)


@pytest.mark.parametrize(("x", "y"), [(200, 120), (0, 0), (272, 192)])
def test_the_box_holds_the_object_and_little_else(x, y):
    crop = find_crop(list(roughened(in_clutter(drum(a), x, y) for a in range(0, 360, 40))))
    assert crop == check_crop(crop, (320, 240))
    assert crop.x <= x <= crop.x + crop.width - 48 and crop.y <= y <= crop.y + crop.height - 48
    assert crop.width * crop.height < 1.7 * 48 * 48


def test_a_change_of_exposure_is_not_movement():
    gains = np.linspace(0.75, 1, 6)
    pictures = [(in_clutter(drum(400 * gain**3)) * gain).astype(np.uint8) for gain in gains]
    assert find_crop(pictures).width < 64


def test_an_object_that_fills_the_frame_keeps_it_all():
    assert find_crop([drum(angle)[:, 8:56] for angle in range(0, 360, 50)]) == (0, 0, 48, 48)


def test_nothing_moving_means_no_crop(caplog):
    assert find_crop(list(roughened([in_clutter(drum(0))] * 6))) is None
    assert "not cropped" in caplog.text


@pytest.mark.parametrize("box", [(0, 0, 65, 9), (-1, 0, 9, 9), (0, 0, 0, 9), (1, 2, 3), "none"])
def test_a_box_must_fit(box):
    assert check_crop((0, 0, 64, 48), (64, 48)) == Crop(0, 0, 64, 48)
    with pytest.raises(InputError, match="crop"):
        check_crop(box, (64, 48))


@pytest.mark.parametrize("name", ["coil-20-unprocessed", "squirrel"])
def test_real_objects_stay_inside_at_every_angle(shared, name):
    table = open_source(shared / "data/photos" / name, crop="auto")
    for angle in table.stops()[::3]:
        bright = table.capture(angle).picture > 110
        assert table.crop.apply(bright).sum() == bright.sum()
    assert table.crop.apply(bright).size < 0.65 * bright.size
