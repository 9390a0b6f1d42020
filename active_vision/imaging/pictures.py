"""From a picture to the working image that the engine sees."""

import struct
from typing import Any, NamedTuple

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import ArrayLike, NDArray

from active_vision.errors import InputError

type Picture = NDArray[Any]  # uint8, uint16 or float; (height, width), or with 3 for RGB
type Image = NDArray[np.float32]  # a working image: in [0, 1], or in a float picture's own units
type Mask = NDArray[np.bool_]  # true on the object

DEFAULT_SIZE = 128  # pixels along a working image's longer side

BT601 = (0.299, 0.587, 0.114)  # the shares of red, green and blue in grey


class Crop(NamedTuple):
    """A box in a picture, in pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def apply(self, picture: Picture) -> Picture:
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]


def shrunk_shape(shape: tuple[int, int], side: float) -> tuple[int, int]:
    """The shape in proportion whose longer side is at most `side`."""
    scale = min(1, side / max(shape))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def shrink(picture: Picture, side: float) -> Picture:
    """Area-average until the longer side is at most `side`."""
    height, width = picture.shape[:2]
    if side >= max(height, width):
        return picture
    return cv2.resize(picture, shrunk_shape((width, height), side), interpolation=cv2.INTER_AREA)


def as_picture(array: ArrayLike) -> Picture:
    """The array, if it is a grey or RGB picture."""
    if np.ma.is_masked(array):
        raise InputError("A picture has masked pixels, which would count all the same. Fill them.")
    picture = np.asarray(array)
    if picture.dtype.type not in (np.uint8, np.uint16) and picture.dtype.kind != "f":
        raise InputError(f"A picture holds {picture.dtype}. Give uint8, uint16 or float.")
    if picture.shape[2:] == (4,):
        raise InputError(
            "A picture has a fourth channel, which would be dropped. Give picture[..., :3], "
            "or that channel alone. Transparency can go in the view's mask."
        )
    if picture.ndim < 2 or picture.shape[2:] not in ((), (1,), (3,)) or not picture.size:
        raise InputError(
            f"A picture has shape {picture.shape}. Give (height, width) or (height, width, 3)."
        )
    return picture[..., 0] if picture.shape[2:] == (1,) else picture


def full_scale(picture: Picture) -> int:
    """The value of white. Floats have none, and stay in their own units."""
    return 1 if picture.dtype.kind == "f" else np.iinfo(picture.dtype).max


def working_image(picture: Picture, size: int, color: bool = False) -> Image:
    """BT.601 grey (or RGB), area-averaged until the longer side is at most `size`."""
    picture = as_picture(picture)
    image: Any = picture.astype(np.float32)
    if image.ndim == 3 and not color:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    image = shrink(image, size)
    if image.ndim == 2 and color:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return np.asarray(image / np.float32(full_scale(picture)))


def as_rgb8(picture: Picture) -> Picture:
    """As 8-bit RGB. Floats are taken to run from 0 to 1."""
    if (picture := as_picture(picture)).dtype != np.uint8:
        picture = np.rint(picture * np.float32(255 / full_scale(picture))).clip(0, 255)
    picture = np.ascontiguousarray(picture, np.uint8)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def encode_png(picture: Picture) -> bytes:
    """Grey, RGB or RGBA, of 8 or 16 bits. ISA-L packs it several times as fast as OpenCV does."""
    height, width, channels = np.atleast_3d(picture).shape
    samples = np.ascontiguousarray(picture, ">u2" if picture.dtype.type is np.uint16 else "u1")
    rows, kind = samples.reshape(height, -1).view(np.uint8), {1: 0, 3: 2, 4: 6}[channels]
    header = struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, kind)
    packer, chunks = isal_zlib.compressobj(1), [b"IHDR" + header]
    for top in range(0, height, 64):
        lines = np.insert(rows[top : top + 64], 0, 2, axis=1)  # filter 2: less the row above
        lines[top == 0 :, 1:] -= rows[max(top - 1, 0) : top + len(lines) - 1]
        chunks.append(b"IDAT" + packer.compress(lines.data))
    chunks += b"IDAT" + packer.flush(), b"IEND"
    framed = ((len(c) - 4).to_bytes(4) + c + isal_zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def encode_lossless(picture: Picture) -> tuple[str, bytes]:
    """A file's suffix and contents: PNG, or TIFF for floats, which PNG cannot hold."""
    if picture.dtype.kind != "f":
        return ".png", encode_png(picture)
    raw = cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE
    pixels = np.atleast_3d(picture)[..., ::-1].astype(np.result_type(picture, np.float32))
    return ".tiff", cv2.imencode(".tiff", pixels, raw)[1].tobytes()


def decode(contents: bytes) -> Picture:
    """The picture in a file, upright and at its own depth."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels = np.asarray(cv2.imdecode(np.frombuffer(contents, np.uint8), flags))
    return as_picture(pixels[..., ::-1].copy() if pixels.ndim == 3 else pixels)
