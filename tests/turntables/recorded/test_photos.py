import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from active_vision import explore
from active_vision.errors import InputError
from active_vision.imaging.pictures import working_image
from active_vision.turntables import open_source
from active_vision.turntables.recorded import list_pictures, photos
from tests.turntables.recorded.filming import (
    blotches,
    drum,
    in_clutter,
    photograph,
    roughened,
    with_hand,
)

NAMES = [f"view {number}.png" for number in range(1, 25)]


@pytest.fixture
def folder(tmp_path):
    return photograph(tmp_path / "mug [2]", NAMES)


def test_a_folder_is_one_even_turn(folder):
    table = open_source(folder)
    assert (table.name, table.step, table.whole_turn) == ("mug [2]", 15, True)
    np.testing.assert_array_equal(table.stops(-44), 315 + 15 * np.arange(24))
    view = table.capture(360 + 140)
    assert (view.angle, view.path.name) == (135, "view 10.png")
    np.testing.assert_array_equal(view.picture, drum(135))
    assert len(table.notes) == 1 and "one whole turn, in even steps of 15 degrees" in table.notes[0]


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
    assert not table.working_image(table.capture(0).replace(picture=0 * drum(0))).any()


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


def numbered(folder, pictures):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number}.png")
    return folder


@pytest.mark.parametrize("extra", [2, 4])
def test_pictures_past_the_end_of_the_turn_are_left_out(tmp_path, extra):
    table = open_source(numbered(tmp_path, map(drum, 15 * np.arange(24 + extra))))
    assert (len(table.stops()), table.step) == (24, 15)
    assert "complete before 24.png, 25.png" in table.notes[1]


@pytest.mark.parametrize("angles", [range(0, 181, 10), range(0, 345, 5), range(0, 540, 10)])
def test_pictures_that_do_not_close_are_refused(tmp_path, angles):
    numbered(tmp_path, roughened(map(drum, angles)))
    with pytest.raises(InputError, match=r"does not lead back to 0\.png.*--arc"):
        open_source(tmp_path)
    assert open_source(tmp_path, arc=angles[-1]).step == angles.step
    assert len(open_source(tmp_path, arc=360).stops()) == len(angles)


@pytest.mark.parametrize("inspected", [720, 30], ids=["all", "sampled"])
def test_jumps_are_named(tmp_path, monkeypatch, inspected):
    monkeypatch.setattr(photos, "_INSPECTED", (18, inspected))
    numbered(tmp_path, [drum(a) for a in range(0, 360, 3) if not (40 < a < 100 or 180 < a < 280)])
    with pytest.raises(InputError, match=r"jump from 13\.png to 14\.png, from 40\.png to 41\.png,"):
        open_source(tmp_path)


def test_rings_under_one_counter_are_named(tmp_path):
    frames = [np.pad(drum(angle), [(8, 8), (0, 0), (0, 0)]) for angle in range(0, 360, 5)]
    numbered(tmp_path, [np.roll(frame, lift, axis=0) for lift in (-6, 0, 6) for frame in frames])
    with pytest.raises(InputError, match=r"3 rings.*71\.png, 143\.png, 215\.png.*views\.csv"):
        open_source(tmp_path)


def test_two_turns_are_stated_and_can_be_told(tmp_path):
    numbered(tmp_path, roughened(map(drum, range(0, 720, 15))))
    (note,) = open_source(tmp_path).notes
    assert "two turns, or the object looks the same from two sides" in note and "--arc 720" in note
    np.testing.assert_allclose(open_source(tmp_path, arc=720).stops(), range(0, 360, 15))


def test_a_picture_with_a_hand_is_left_out(tmp_path):
    pictures = [in_clutter(drum(angle), 40, 24)[:96, :128] for angle in range(0, 360, 10)]
    with_hand(pictures[7], 0.15)
    table = open_source(numbered(tmp_path, pictures))
    assert table.stops().tolist() == [angle for angle in range(0, 360, 10) if angle != 70]
    assert table.capture(80).path.name == "8.png" and "7.png: left out" in table.notes[1]


def test_a_blurred_sector_is_named_and_is_no_jump(tmp_path):
    pictures = [cv2.blur(drum(a), (7, 7) if 135 <= a < 225 else (1, 1)) for a in range(0, 360, 5)]
    table = open_source(numbered(tmp_path, pictures))
    assert len(table.stops()) == 72 and "135 to 220 degrees are blurred" in table.notes[1]


@pytest.mark.parametrize("backdrop", [90, 300], ids=["grey", "burnt out"])
def test_noise_makes_no_view_salient(tmp_path, backdrop):
    radius = np.hypot(*np.mgrid[-1:1:64j, -1:1:64j])
    ball = np.where(radius < 0.7, 220 - 200 * radius**2, backdrop)
    pictures = np.random.default_rng(0).normal(ball, 2, (36, 64, 64)).clip(0, 255).round()
    table = open_source(numbered(tmp_path, pictures.astype(np.uint8)))
    assert table.noise == pytest.approx(pictures.var(axis=0, ddof=1).mean() ** 0.5 / 255, rel=0.1)
    assert len(explore(table).salient) == 1


def test_texture_is_not_noise(tmp_path):
    grain = np.random.default_rng(0).integers(0, 256, (48, 3600, 3), np.uint8)
    assert open_source(numbered(tmp_path, [drum(a, grain) for a in range(0, 360, 45)])).noise < 1e-3


def test_a_glob_that_matches_nothing_is_refused(folder):
    with pytest.raises(InputError, match="matches no files"):
        open_source(f"{folder}/**.jpg")


def test_an_arc_runs_from_the_first_picture_to_the_last(tmp_path, caplog):
    photograph(tmp_path, NAMES[:19], np.arange(19) * 5)
    table = open_source(tmp_path, arc=90)
    assert not table.whole_turn and not caplog.text
    np.testing.assert_allclose(table.stops(40), np.arange(19) * 5)
    assert "not from 40" in caplog.text
    with pytest.raises(InputError, match="arc is -5"):
        open_source(tmp_path, arc=-5)


def test_names_in_degrees_show_a_missing_last_view(tmp_path):
    photograph(tmp_path, [f"mug_{angle}.png" for angle in range(0, 360, 20)])
    assert open_source(tmp_path).step == 20
    (tmp_path / "mug_340.png").unlink()
    with pytest.raises(InputError, match="--arc 320"):
        open_source(tmp_path)
    assert open_source(tmp_path, arc=320).step == 20


def test_bare_numbers_may_be_degrees(tmp_path):
    table = open_source(photograph(tmp_path, [f"{angle}.png" for angle in range(-90, 91, 30)]))
    assert "--arc 180" in table.notes[1]


def test_names_that_state_degrees_set_the_angles(tmp_path):
    angles = [0, 20, 45, 90, 200, 315]
    photograph(tmp_path, [f"{n:02}_{angle}deg.png" for n, angle in enumerate(angles)], angles)
    assert open_source(tmp_path).stops().tolist() == angles
    assert open_source(tmp_path, arc=100).step == 20


def test_originals_are_saved_untouched_under_their_names(folder, tmp_path):
    explore(open_source(folder, crop=(0, 0, 9, 9)), views=2, start=30, out=tmp_path / "run")
    saved = tmp_path / "run/views/view 3.png"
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
        ("coil-20/obj18__*", 72),  # its light flickers
        ("coil-100/obj2__*", 72),
        ("coil-20-unprocessed", 72),
        ("squirrel", 36),
        ("spin-ipod", 72),
        ("spin-shoe", 36),
    ],
)
def test_real_turns(shared, source, views):
    table = open_source(shared / "data/photos" / source)
    view = table.capture(90)
    assert len(table.stops()) == views and len(table.notes) == 1 and table.noise < 1 / 255
    expected = cv2.imread(view.path, cv2.IMREAD_GRAYSCALE).mean() / 255
    assert table.working_image(view).mean() == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("source", ["coil-20", "coil-100", "eth-80", "umist", "orl/s*/*"])
def test_real_collections_are_not_one_turn(shared, source):
    with pytest.raises(InputError, match="several objects"):
        open_source(shared / "data/photos" / source)


@pytest.mark.parametrize("name", ["coil-20/obj2__*", "coil-20/obj4__*", "coil-100/obj8__*"])
def test_real_half_turns_are_refused(shared, tmp_path, name):
    for number, path in enumerate(list_pictures(shared / "data/photos" / name)[:37:2]):
        shutil.copyfile(path, tmp_path / f"{number}.png")
    with pytest.raises(InputError, match="--arc"):
        open_source(tmp_path)
