import random
from contextlib import suppress
from pathlib import Path

import pytest

from active_vision.errors import InputError
from active_vision.turntables.recorded.numbering import check_degrees, named_angles, one_series
from active_vision.turntables.recorded.pictures import list_pictures


def ordered(folder, stems):
    for stem in stems:
        (folder / f"{stem}.jpg").touch()
    return [path.stem for path in one_series(list_pictures(folder))]


def series(pattern, numbers):
    return [pattern.format(number) for number in numbers]


STAMPED = series("IMG_20240131_12000{}", range(5))


@pytest.mark.parametrize(
    "stems",
    [
        series("obj7__{}", range(12)),
        series("obj7__{}", range(0, 360, 30)),
        series("cow-090-{:03d}", [0, 22, 45, 68, 90, 112]),
        series("{:g}deg", [0, 7.5, 15, 22.5, 30]),
        series("{:g}", [0, 0.5, 1, 1.5, 2]),
        series("scan2.{}", range(1, 13)),
        series("IMG_{:04d}", [9997, 9998, 9999, 1, 2]),
        series("IMG_20240131_{}", [115955, 115959, 120007, 120031]),
        series("PXL_20240131_{}", [115955123, 115959870, 120007001]),
        series("Photo 2024-01-31 at {}", ["9.59.55", "9.59.59", "10.00.31"]),
        series("shot_{}", [115955, 115959, 120007, 120031]),
        series("{}", [1706702395120, 1706702399871, 1706702407000]),
        series("Кружка ({})", range(8, 12)),
        ["mug", "mug 2", "mug 3"],
        ["IMG_1", "img_2", "IMG_E3", "IMG_4 edited", "Img_5"],
        ["v0_000deg", "v1_015deg", "v2_030deg"],
        ["a", "B", "c"],
        series("yaw_{}", range(-180, 180, 30)),
        series("mug-{}", range(1, 12)),
        series("Photo 2024-01-31 at {}M", ["11.59.55 A", "12.59.59\u202fP", "1.00.31 P"]),
        series("IMG_2024{}", ["0131_235955", "0131_235959", "0201_000007"]),
        series("{}", ["IMG_20240131_120001", "MVIMG_20240131_120005", "IMG_20240131_120009"]),
        series("20240131_12000{}", ["1", "1(0)", "1(1)", "2"]),
    ],
    ids=lambda stems: stems[1],
)
def test_one_series_is_put_in_order(tmp_path, stems):
    assert ordered(tmp_path, stems) == stems


@pytest.mark.parametrize(
    ("stems", "message"),
    [
        (series("v{}", [1, 2, 3, 5, 6]), "hole.*v3.jpg and v5.jpg"),
        (series("v{}", [0, 5, 10, 20, 25]), "hole.*v10.jpg and v20.jpg"),
        (series("IMG_{:06d}", [100, 101, 103, 104]), "hole"),
        (series("obj1__{}", range(4)) + series("obj10__{}", range(4)), r"2 series.*obj1__\*"),
        (series("mug{}", range(4)) + series("cup{}", range(4)), "2 series"),
        (series("mug{}", range(4)) + series("cup{}", range(4, 8)), "2 series"),
        (
            series("mug_20240131_12000{}", range(3)) + series("cup_20240131_13000{}", range(3)),
            "2 se",
        ),
        ([*series("v{}", range(4)), "cover"], "also cover.jpg"),
        ([*series("v{}", range(4)), "v2 copy"], "also v2 copy.jpg"),
        ([*series("v{}", range(4)), "v2 (1)"], r"also v2 \(1\).jpg"),
        ([*STAMPED, "Screenshot_20240131_120002"], "also Screenshot"),
        ([*STAMPED, "IMG_20240131_120002~2"], "saved twice"),
        ([*STAMPED, "IMG_20240130_120000"], "24 hours apart"),
        (series("{}a", range(1, 5)) + series("{}b", range(1, 4)), r'such as "[^"]*/\*"'),
        (["v1", "v01", "v2"], "same number"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, stems, message):
    with pytest.raises(InputError, match=message):
        ordered(tmp_path, stems)


def test_one_view_in_two_formats(tmp_path):
    (tmp_path / "v1.tif").touch()
    with pytest.raises(InputError, match="saved twice"):
        ordered(tmp_path, ["v1", "v2"])


@pytest.mark.parametrize(
    ("stems", "angles"),
    [
        (["00_0deg", "01_20deg", "02_45deg"], [0, 20, 45]),
        (["mug_-30°", "mug_7,5°", "mug_90.5°"], [-30, 7.5, 90.5]),
        (["mug-10 Degrees", "mug-25 degrees"], [10, 25]),
        (["el30deg_az0deg", "el30deg_az50deg"], [0, 50]),
        (["45deg_1", "45deg_2"], []),
        (["mug_0deg", "cup_10deg"], []),
        (["0deg_0deg", "0deg_90deg", "30deg_180deg"], []),
        (["1degas", "2degas"], []),
    ],
)
def test_names_that_state_degrees(stems, angles):
    assert list(named_angles([Path(f"{stem}.png") for stem in stems]).values()) == angles


def test_any_names_are_put_in_order_or_refused():
    rng = random.Random(0)
    parts = [
        *"0179-_ .,:()°é²٣",
        "deg",
        "copy",
        "IMG",
        "9999",
        "20240131",
        "235959",
        "9" * 99,
        " pm",
    ]
    for _ in range(3000):
        pattern = rng.choices([*parts, *["{}"] * 6], k=rng.randint(1, 5))
        stems = {
            "".join(
                part.format(rng.choice([view, view, 5 * view, *rng.choices(parts)]))
                for part in pattern
            )
            for view in range(rng.randint(2, 6))
        }
        paths = sorted(Path(f"x{stem}.png") for stem in stems)
        assert set(named_angles(paths)) in (set(), set(paths))
        with suppress(InputError):
            if len(paths) > 1:
                assert sorted(one_series(paths)) == paths
                check_degrees(one_series(paths))
