import io

import numpy as np
import PIL.Image
import pytest

from active_vision.imaging.pictures import decode, encode_lossless, encode_png


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "f4"])
@pytest.mark.parametrize("shape", [(1, 1), (130, 7), (65, 5, 1), (64, 9, 3)])
def test_a_picture_survives_its_file(shape, dtype):
    picture = np.random.default_rng(0).integers(2**16, size=shape).astype(dtype)[:, ::-1]
    assert (np.atleast_3d(decode(encode_lossless(picture)[1])) == np.atleast_3d(picture)).all()


def test_a_png_keeps_transparency():
    picture = np.random.default_rng(0).integers(256, size=(70, 5, 4), dtype=np.uint8)
    assert (np.asarray(PIL.Image.open(io.BytesIO(encode_png(picture)))) == picture).all()
