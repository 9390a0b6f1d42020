import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from active_vision.errors import InputError
from active_vision.turntables.recorded.pictures import inspect_picture, list_pictures, read_picture
from tests.turntables.recorded.filming import drum

PICTURE = drum(0)
DEEP = np.random.default_rng(0).integers(0, 65536, (6, 9, 3), dtype=np.uint16)


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm", "bmp", "webp"])
def test_lossless_formats_give_the_same_pixels(tmp_path, suffix):
    Image.fromarray(PICTURE).save(path := tmp_path / f"壺 [1].{suffix}", lossless=True)
    np.testing.assert_array_equal(read_picture(path), PICTURE)


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["colour", "grey"])
def test_all_sixteen_bits_are_kept(tmp_path, suffix, pixels):
    cv2.imwrite(path := tmp_path / f"a.{suffix}", pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    assert read_picture(path).dtype == np.uint16
    np.testing.assert_array_equal(read_picture(path), pixels)


@pytest.mark.parametrize(("magic", "channels"), [(b"P5", 1), (b"P6", 3)])
@pytest.mark.parametrize(("top", "kind"), [(4095, ">u2"), (15, "u1")])
def test_netpbm_is_scaled_by_its_own_maximum(tmp_path, magic, channels, top, kind):
    values = np.repeat([0, top // 3, top], channels).astype(kind)
    (path := tmp_path / "a.pnm").write_bytes(b"%s 3 1 %d\n%s" % (magic, top, values.tobytes()))
    picture = read_picture(path)
    shares = picture.reshape(3, -1)[:, 0] / np.iinfo(picture.dtype).max
    np.testing.assert_allclose(shares, [0, 1 / 3, 1], atol=1e-4)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_colours_under_transparency_stay_hidden(tmp_path, kind):
    top = np.iinfo(kind).max
    pixels = np.full((1, 3, 4), top, kind)
    pixels[0, :, 3] = 0, top // 5, top
    cv2.imwrite(path := tmp_path / "a.png", pixels)
    np.testing.assert_array_equal(read_picture(path)[0].T, [[0, top // 5, top]] * 3)


def test_floats_are_read_from_0_to_1_and_never_flattened(tmp_path):
    Image.fromarray(np.float32([[0, 0.2, 1]])).save(path := tmp_path / "depth.tiff")
    assert read_picture(path).tolist() == [[0, 13107, 65535]]
    for wrong in (4.5, -0.5, np.nan):
        Image.fromarray(np.float32([[0, 0.2, wrong]])).save(path)
        with pytest.raises(InputError, match=r"depth\.tiff holds floats outside 0 to 1[^)]*$"):
            read_picture(path)


def test_palette_grey_alpha_and_cmyk(tmp_path):
    palette = Image.fromarray(np.uint8([[0, 1]]), "P")
    palette.putpalette([255, 0, 0, 0, 0, 255])
    palette.save(tmp_path / "p.png", transparency=0)
    assert read_picture(tmp_path / "p.png").tolist() == [[[0, 0, 0], [0, 0, 255]]]
    Image.fromarray(np.uint8([[[200, 0], [200, 255]]])).save(tmp_path / "la.png")
    assert read_picture(tmp_path / "la.png").tolist() == [[0, 200]]
    Image.fromarray(PICTURE).convert("CMYK").save(tmp_path / "c.jpg", quality=98)
    assert np.abs(read_picture(tmp_path / "c.jpg") - PICTURE.astype(int)).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_orientation_is_applied_once(tmp_path, suffix, orientation):
    image = Image.fromarray(PICTURE)
    image.getexif()[274] = orientation
    image.save(path := tmp_path / f"a.{suffix}", exif=image.getexif(), quality=98)
    upright = np.array(ImageOps.exif_transpose(image), int)
    assert np.abs(read_picture(path) - upright).mean() < 5
    assert inspect_picture(path) == upright.shape[1::-1]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "ppm", "bmp", "webp"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    Image.fromarray(PICTURE).save(path := tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"cut\.{suffix} .*damaged"):
        read_picture(path)


@pytest.mark.parametrize("side", [12_000, 100_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="limit of 120 megapixels"):
        read_picture(path)


def test_listing_is_natural_and_skips_what_is_not_a_picture(tmp_path):
    (folder := tmp_path / "mug [new]").mkdir()
    pictures = ["v [1] 1.PNG", "V [1] 2.jpeg", "v [1] 10.png"]
    for name in [*pictures, "Thumbs.db", "._v 1.png", ".DS_Store", "notes.txt"]:
        (folder / name).touch()
    for source in (folder, folder / "*", folder / "? [1]*", folder / "[vV]*", tmp_path / "m*/*"):
        assert [path.name for path in list_pictures(source)] == pictures


def test_a_folder_without_pictures_says_what_it_has(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        list_pictures(tmp_path)
    with pytest.raises(InputError, match="matches no files"):
        list_pictures(tmp_path / "*.png")
    (tmp_path / "IMG_1.HEIC").touch()
    with pytest.raises(InputError, match=r"IMG_1\.HEIC\. Convert"):
        list_pictures(tmp_path)
