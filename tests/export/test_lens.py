import json

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from active_vision import InputError
from active_vision.export.lens import read_lens, was_cropped

MATRIX = np.array([[500, 0, 321.5], [0, 502, 238.5], [0, 0, 1]])
BEND = np.array([-0.1, 0.02, 0.001, 0, 0])


def opencv(suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    fields = {"calibration_time": "today", "image_width": 640, "image_height": 480}
    for name, value in (
        fields | {"camera_matrix": MATRIX, "distortion_coefficients": BEND[None]}
    ).items():
        storage.write(name, value)
    return storage.releaseAndGetString()


NERF = {"fl_x": 500, "fl_y": 502, "cx": 322, "cy": 239, "k1": -0.1, "k2": 0.02, "p1": 0.001}
FILES = [
    "\ufeff# Camera list\r\n1 OPENCV 640 480 500 502 322 239 -0.1 0.02 0.001 0\r\n",
    json.dumps(NERF | {"w": 640, "h": 480}),
    json.dumps(NERF),
    json.dumps({"camera_matrix": MATRIX.tolist(), "dist_coeffs": [BEND.tolist()]}),
    *map(opencv, (".yml", ".xml", ".json")),
]


@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_every_format_gives_the_same_lens(text, tmp_path):
    (tmp_path / "camera").write_bytes(text.encode())
    lens = read_lens(tmp_path / "camera").resized((640, 480))
    assert lens.intrinsics == pytest.approx(MATRIX)
    assert lens.distortion[:5] == pytest.approx(BEND)


def test_a_focal_length_alone_is_centred(tmp_path):
    (tmp_path / "camera").write_text('{"fl_x": 700}')
    lens = read_lens(tmp_path / "camera").resized((640, 480))
    assert lens.intrinsics.tolist() == [[700, 0, 319.5], [0, 700, 239.5], [0, 0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "%YAML:1.0\n[",
        '{"fl_x": NaN}',
        '{"cx": 320}',
        '{"cx": 320, "cy": 240, "k1": -0.1}',
        '{"fl_x": 500, "camera_model": "OPENCV_FISHEYE"}',
        '{"fl_x": 0.8, "cx": 0.5, "cy": 0.5}',
        "1 PINHOLE 480 640 500 500 240 320",
        "1 SIMPLE_PINHOLE 640 480 500 320 240\n2 SIMPLE_PINHOLE 640 480 900 320 240",
    ],
)
def test_a_file_that_does_not_fit_is_refused(text, tmp_path):
    (tmp_path / "camera").write_text(text)
    with pytest.raises(InputError, match="camera"):
        read_lens(tmp_path / "camera").resized((640, 480))


@pytest.mark.parametrize(
    ("taken", "xmp", "cropped"),
    [
        (None, "", False),
        ((4000, 3000), "", False),  # scaled down
        ((3000, 4000), "", False),  # turned upright
        ((6000, 4000), "", True),
        (None, 'crs:CropTop="0.2" crs:CropBottom="1" crs:AlreadyApplied="True"', True),
        (None, 'crs:CropTop="0.2" crs:CropBottom="0.8" crs:AlreadyApplied="True"', False),
        (None, 'crs:CropTop="0.2" crs:CropBottom="1"', False),  # the pixels are still whole
    ],
)
def test_metadata_shows_a_crop(taken, xmp, cropped, tmp_path):
    exif, tags = Image.Exif(), (ExifTags.Base.ExifImageWidth, ExifTags.Base.ExifImageHeight)
    if taken:
        exif[ExifTags.IFD.Exif] = dict(zip(tags, taken, strict=True))
    Image.new("RGB", (64, 48)).save(tmp_path / "photo.jpg", exif=exif, xmp=xmp.encode())
    assert was_cropped(tmp_path / "photo.jpg") == cropped
