from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from active_vision.errors import InputError
from active_vision.imaging.pictures import working_image
from active_vision.turntables import open_source
from active_vision.turntables.recorded import photos
from tests.turntables.recorded.filming import blotches, drum, photograph, roughened

NAMES = [f"view {number}.png" for number in range(1, 25)]


@pytest.fixture
def folder(tmp_path):
    return photograph(tmp_path / "mug [2]", NAMES)


def test_a_folder_is_one_even_turn(folder, caplog):
    table = open_source(folder)
    assert (table.name, table.step, table.whole_turn) == ("mug [2]", 15, True)
    np.testing.assert_array_equal(table.stops(-44), 315 + 15 * np.arange(24))
    view = table.capture(360 + 140)
    assert (view.angle, view.path.name) == (135, "view 10.png")
    np.testing.assert_array_equal(view.picture, drum(135))
    assert not caplog.text


def test_a_grey_file_of_the_working_size_is_only_divided_by_255(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (3, 128, 128), dtype=np.uint8)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / f"{number}.pgm")
    table = open_source(tmp_path)
    np.testing.assert_array_equal(
        table.working_image(table.capture(120)), pictures[1] / np.float32(255)
    )


def test_a_view_given_another_picture_is_seen_anew(folder):
    table = open_source(folder)
    assert not table.working_image(replace(table.capture(0), picture=0 * drum(0))).any()


@pytest.mark.parametrize("crop", [None, (104, 200, 1000, 752), (101, 203, 1000, 750)])
def test_reduced_decoding_matches_the_definition(tmp_path, crop):
    for number in range(2):
        image = Image.fromarray(blotches(20, 30, (1600, 1208), number))
        image.getexif()[274] = 6
        image.save(tmp_path / f"{number}.jpg", exif=image.getexif())
    table = open_source(tmp_path, size=32, crop=crop)
    view = table.capture(0)
    assert view.picture.shape == (1600, 1208, 3)
    exact = working_image(table.crop.apply(view.picture) if crop else view.picture, 32)
    assert np.sqrt(np.mean((table.working_image(view) - exact) ** 2)) < 0.004


def test_a_retaken_first_picture_closes_the_turn(folder):
    Image.fromarray(next(roughened([drum(1)]))).save(folder / "view 25.png")
    table = open_source(folder)
    assert (len(table.stops()), table.step) == (24, 15)


@pytest.mark.parametrize("extra", [2, 4])
def test_pictures_past_the_end_of_the_turn_are_left_out(tmp_path, caplog, extra):
    count = 24 + extra
    table = open_source(
        photograph(tmp_path, [f"{n}.png" for n in range(count)], range(0, 15 * count, 15))
    )
    assert (len(table.stops()), table.step) == (24, 15)
    assert f"24.png and the pictures after it repeat the first {extra}" in caplog.text


def test_a_turn_that_stops_a_little_short_is_noticed(tmp_path, caplog):
    open_source(photograph(tmp_path, [f"{n}.png" for n in range(70)], range(0, 350, 5)))
    assert "give --arc" in caplog.text


def test_a_glob_that_matches_nothing_is_refused(folder):
    with pytest.raises(InputError, match="matches no files"):
        open_source(f"{folder}/**.jpg")


def test_an_arc_runs_from_the_first_picture_to_the_last(tmp_path, caplog):
    photograph(tmp_path, NAMES[:19], np.arange(19) * 5)
    table = open_source(tmp_path, arc=90)
    assert not table.whole_turn and not caplog.text
    np.testing.assert_allclose(table.stops(40), np.arange(19) * 5)
    assert "not from 40" in caplog.text
    assert open_source(tmp_path).whole_turn
    assert "give --arc" in caplog.text
    with pytest.raises(InputError, match="arc is -5"):
        open_source(tmp_path, arc=-5)


def test_names_in_degrees_show_a_missing_last_view(tmp_path):
    photograph(tmp_path, [f"mug_{angle}.png" for angle in range(0, 360, 20)])
    assert open_source(tmp_path).step == 20
    (tmp_path / "mug_340.png").unlink()
    with pytest.raises(InputError, match="--arc 320"):
        open_source(tmp_path)
    assert open_source(tmp_path, arc=320).step == 20


def test_names_in_degrees_show_an_arc(tmp_path, caplog):
    open_source(photograph(tmp_path / "bare", [f"{angle}.png" for angle in range(-90, 91, 30)]))
    assert "--arc 180" in caplog.text
    photograph(tmp_path / "named", [f"{angle}deg.png" for angle in range(0, 271, 30)])
    with pytest.raises(InputError, match="--arc 270"):
        open_source(tmp_path / "named")


def test_originals_are_saved_untouched_under_their_names(folder, tmp_path):
    (saved,) = open_source(folder, crop=(0, 0, 9, 9)).save_originals([(30, 0)], tmp_path)
    assert saved == tmp_path / "view 3.png"
    assert saved.read_bytes() == (folder / "view 3.png").read_bytes()


def test_mixed_sizes_are_named(folder):
    Image.new("RGB", (48, 64)).save(folder / "view 7.png")
    with pytest.raises(InputError, match=r"view 7.png \(48 x 64\)"):
        open_source(folder)


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "ppm", "tif", "webp"])
def test_a_truncated_picture_is_found_on_opening(tmp_path, suffix):
    photograph(tmp_path, [f"{number}.{suffix}" for number in range(9)])
    path = tmp_path / f"4.{suffix}"
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=rf"4\.{suffix} .*damaged"):
        open_source(tmp_path)


def test_too_few_and_too_many(folder, monkeypatch):
    with pytest.raises(InputError, match="two views or more"):
        open_source(folder / "* 7.png")
    monkeypatch.setattr(photos, "MAX_PICTURES", 20)
    with pytest.raises(InputError, match="limit of 20"):
        open_source(folder)


@pytest.mark.parametrize(
    ("source", "views"),
    [
        ("coil-20/obj17__*", 72),  # a bowl: its last view is unusually like its first
        ("coil-100/obj2__*", 72),
        ("coil-20-unprocessed", 72),
        ("squirrel", 36),
        ("spin-ipod", 72),
        ("spin-shoe", 36),
    ],
)
def test_real_turns(shared, source, views, caplog):
    table = open_source(shared / "data/photos" / source)
    view = table.capture(90)
    assert len(table.stops()) == views and not caplog.text
    expected = cv2.imread(view.path, cv2.IMREAD_GRAYSCALE).mean() / 255
    assert table.working_image(view).mean() == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("source", ["coil-20", "coil-100", "eth-80", "umist", "orl/s*/*"])
def test_real_collections_are_not_one_turn(shared, source):
    with pytest.raises(InputError, match="several objects"):
        open_source(shared / "data/photos" / source)
