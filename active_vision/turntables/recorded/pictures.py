"""Picture files, as cameras and editors save them."""

import glob
import mmap
import struct
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from natsort import natsort_keygen
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from active_vision.errors import InputError
from active_vision.imaging.pictures import Mask, Picture
from active_vision.storage import PathLike

PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff"),
    *(".pgm", ".ppm", ".pnm", ".bmp", ".webp"),
)
MAX_PIXELS = 120_000_000

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_FORMAT_NAMES = "PNG, JPEG, TIFF, PGM, PPM, BMP or WebP"
_END_MARKERS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND"}
_DAMAGE = OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error, cv2.error
# For each EXIF orientation: whether to mirror, then the quarter turns anticlockwise.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def list_pictures(source: PathLike, *, required: bool = True) -> list[Path]:
    """The pictures in a folder, or matched by a glob, in natural order."""
    folder = Path(source)
    try:
        found = list(folder.iterdir()) if folder.is_dir() else _expand(folder)
        found = [path for path in found if not path.name.startswith(".")]
        pictures = [p for p in found if p.suffix.lower() in PICTURE_SUFFIXES and not p.is_dir()]
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}. Check the path.") from error
    natural = natsort_keygen()
    if pictures or not required:
        return sorted(pictures, key=lambda p: (natural(p.parent), natural(fold(p.stem)), p.name))
    if not found:
        fault = "is empty" if folder.is_dir() else "matches no files"
        raise InputError(f"{source} {fault}. Check the path.")
    remedy = "Give one of its folders" if any(p.is_dir() for p in found) else "Convert them"
    raise InputError(
        f"{source} holds no {_FORMAT_NAMES} pictures, only "
        f"{some(sorted((path.name for path in found), key=natural))}. {remedy}."
    )


def read_picture(path: PathLike, reduction: int = 1) -> Picture:
    """Decode a file: upright, grey or RGB, at its own depth, and black where it is transparent.

    A JPEG is shrunk by `reduction` (2, 4 or 8) while it is decoded. Other formats ignore it.
    """
    with opened(Path(path)) as image:
        if reduction > 1:
            image.draft(None, (image.width // reduction, image.height // reduction))
        pixels = _deep_colour(Path(path), image) if _is_deep_colour(image) else opaque_pixels(image)
        return _upright(pixels, image)


def read_alpha(path: Path) -> Mask | None:
    """Where a picture is opaque, or None if it is so everywhere."""
    with opened(path) as image:
        mask = opaque_part(image)
        return None if mask is None else _upright(mask, image)


def opaque_part(image: Image.Image) -> Mask | None:
    if not image.has_transparency_data:
        return None
    mask = np.asarray(image.convert("RGBA").getchannel("A")) > 127
    return None if mask.all() else mask


def _upright(pixels: Picture, image: Image.Image) -> Picture:
    # Both decoders turn a TIFF upright themselves.
    mirror, turns = _UPRIGHT.get(1 if image.format == "TIFF" else _orientation(image), (0, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))


def inspect_picture(path: Path) -> tuple[int, int]:
    """The upright width and height, without decoding. Refuses a file that is plainly cut short."""
    with opened(path) as image, path.open("rb") as file:
        if marker := _END_MARKERS.get(image.format or ""):
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                # Start past the header, whose thumbnail has an end marker of its own.
                if contents.rfind(marker, image.fp.tell() if image.fp else 0) < 0:
                    raise OSError("its end is missing")
        sideways = image.format != "TIFF" and _orientation(image) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size


def fold(name: str) -> str:
    """A name without the differences of case and Unicode form that file systems introduce."""
    return unicodedata.normalize("NFKC", name).casefold()


def some(names: Sequence[str], limit: int = 4) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def _expand(pattern: Path) -> list[Path]:
    """Brackets are part of a name wherever that finds something, and a character set elsewhere."""
    root = next(parent for parent in pattern.parents if parent.is_dir())
    rest = str(pattern.relative_to(root))
    matches = glob.glob(rest.replace("[", "[[]"), root_dir=root, recursive=True)  # noqa: PTH207
    matches = matches or glob.glob(rest, root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in matches]


@contextmanager
def opened(path: Path, formats: tuple[str, ...] = _FORMATS) -> Iterator[ImageFile.ImageFile]:
    try:
        # Pillow warns of odd metadata, and of sizes that are within our own limit.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except InputError:  # a ValueError too, but not one of damage
        raise
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except UnidentifiedImageError:
        raise InputError(
            f"{path} is not a {_FORMAT_NAMES} picture, or it is damaged. Copy or export it again."
        ) from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from error
        raise InputError(
            f"{path} is truncated or damaged ({error}). Copy or export it again."
        ) from error


def _orientation(image: Image.Image) -> int:
    # The base class reads the header only, where PNG's own method would decode the pixels.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation) or 1)


def opaque_pixels(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):
        return np.asarray(np.asarray(image).clip(0, 65535), np.uint16)
    if image.mode == "F":
        if not (abs((floats := np.asarray(image)) - 0.5) < 0.6).all():  # resampling overshoots
            name = getattr(image, "filename", "A picture")
            raise InputError(f"{name} holds floats outside 0 to 1. Give such arrays to Explorer.")
        return np.asarray(floats.clip(0, 1) * 65535 + 0.5, np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert(f"{mode}A")
        backdrop = Image.new(mode, image.size)
        backdrop.paste(image, mask=image)
        return np.array(backdrop)
    return np.array(image if image.mode == mode else image.convert(mode))


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Pillow would keep only 8 bits of these, and reads such a PPM a pixel at a time."""
    if not image.tile or image.format == "BMP":
        return False
    decoder, _, _, layout = image.tile[0]
    return decoder == "ppm" or (image.mode in ("RGB", "RGBA") and ";16" in str(layout))


def _deep_colour(path: Path, image: ImageFile.ImageFile) -> Picture:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("its pixels cannot be decoded")
    full_scale = 256**pixels.itemsize - 1
    if image.format == "PPM" and isinstance(layout := image.tile[0].args, tuple):
        pixels = cv2.addWeighted(pixels, full_scale / layout[-1], pixels, 0, 0)
    if pixels.ndim == 2:
        return pixels
    colour = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    if image.mode == "RGBA":
        return cv2.multiply(colour, cv2.merge([pixels[..., 3]] * 3), scale=1 / full_scale)
    return colour
