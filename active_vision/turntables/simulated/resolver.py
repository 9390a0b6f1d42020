"""The files that a mesh refers to: materials, textures, buffers and the parts of a URDF."""

import io
import logging
import os
import warnings
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import cv2
import numpy as np
from PIL import Image

from active_vision.errors import InputError
from active_vision.imaging.pictures import Picture, encode_png
from active_vision.turntables.simulated.surface import CLAY, swatch

MAX_BYTES = 500_000_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".gif")

log = logging.getLogger(__name__)


class AssetResolver:
    """Finds and reads the files of one object, and remembers which they were."""

    def __init__(self, texture_side: int = 2048) -> None:
        self.texture_side = texture_side  # larger textures are reduced
        self.files: dict[Path, None] = {}  # in the order read
        self.notices: dict[str, None] = {}
        self._textures: dict[object, tuple[Any, Picture]] = {}

    def read(self, path: Path) -> bytes:
        try:
            if (size := path.stat().st_size) > MAX_BYTES:
                raise InputError(
                    f"{path} has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:.0f} MB. "
                    "Decimate the mesh, for example in MeshLab or Blender."
                )
            data = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Check the path.") from error
        self.files[Path(os.path.abspath(path))] = None  # noqa: PTH100 (links stay unresolved)
        return data

    def find(self, name: str, mesh: Path) -> Path | None:
        """The file that `mesh` calls `name`, which is often a path on its author's machine."""
        folder = mesh.absolute().parent
        for spelling in dict.fromkeys([name, unquote(name)]):
            path = spelling.strip().strip('"').replace("\\", "/").split("://")[-1]
            parts = PurePosixPath(path).parts
            for start in range(len(parts)):
                # A package's folder may lie above the mesh; a bare name is sought only beside it.
                above = (
                    list(folder.parents)[:3] if start < len(parts) - 1 else [folder / "textures"]
                )
                for base in (folder, *above):
                    if found := _in_any_case(base.joinpath(*parts[start:])):
                        return found
        return None

    def lone_picture(self, mesh: Path) -> str | None:
        """The texture of an OBJ that has no MTL: the one picture beside it, or its namesake."""
        pictures = [
            path
            for path in sorted(mesh.parent.iterdir())
            if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".")
        ]
        pictures = [path for path in pictures if path.stem == mesh.stem] or pictures
        if len(pictures) > 1:
            names = ", ".join(path.name for path in pictures[:4])
            self.notice(f"{mesh} has no MTL file to say which picture is its texture ({names})")
        return pictures[0].name if len(pictures) == 1 else None

    def files_of(self, mesh: Path) -> dict[str, bytes]:
        return _Files(self, mesh)

    def texture(self, name: str, mesh: Path) -> Picture:
        """The picture that `mesh` calls `name`."""
        picture = self.decode(file := self.locate(name, mesh), file or mesh)
        return swatch(CLAY) if picture is None else picture

    def locate(self, name: str, mesh: Path) -> Path | None:
        if not (file := self.find(name, mesh)):
            self.notice(f"{mesh} refers to {name.strip()}, which is missing")
        return file

    def decode(self, image: Image.Image | Path | None, name: Path) -> Picture | None:
        """Decode a texture, once. One that cannot be used is named, and gives way to plain clay."""
        key = image if isinstance(image, Path) else id(image)
        if image is not None and key not in self._textures:  # an image is held, to keep its id
            self._textures[key] = image, self._pixels(image, name)
        return None if image is None else self._textures[key][1]

    def _pixels(self, image: Image.Image | Path, name: Path) -> Picture:
        file = io.BytesIO(self.read(image) if isinstance(image, Path) else b"")
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                image = image if isinstance(image, Image.Image) else Image.open(file)
                image.draft("RGB", (self.texture_side, self.texture_side))
                if image.mode.startswith("I"):  # 16-bit grey, which converting would clip to white
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                picture = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            cause = "too large" if isinstance(error, Image.DecompressionBombError) else "damaged"
            self.notice(f"The texture in {name} is {cause}, or of an unknown format")
            return swatch(CLAY)
        size = np.minimum(picture.shape[1::-1], self.texture_side).tolist()
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)

    def notice(self, fault: str) -> None:
        self.notices[f"{fault}. The shape is shown without it."] = None

    def warn(self) -> None:
        for notice in self.notices:
            log.warning("%s", notice)


class _Files(dict[str, bytes]):
    """Gives trimesh the files that it asks for, and clay for a texture that it would drop."""

    def __init__(self, resolver: AssetResolver, mesh: Path) -> None:
        super().__init__({"": b""})  # trimesh takes an empty resolver for none
        self._resolver, self._mesh = resolver, mesh

    def __missing__(self, name: str) -> bytes:
        if file := self._resolver.locate(name, self._mesh):
            data = self._resolver.read(file)
            if file.suffix.lower() not in PICTURE_SUFFIXES:
                return data
            with suppress(OSError, Image.DecompressionBombError), Image.open(io.BytesIO(data)):
                return data
        return encode_png(self._resolver.texture(name, self._mesh))

    def get(self, name: str, default: Any = None) -> bytes:
        return self[name]


def _in_any_case(path: Path) -> Path | None:
    try:
        if path.is_file():
            return path
        namesakes = (
            each for each in path.parent.iterdir() if each.name.lower() == path.name.lower()
        )
        return next(filter(Path.is_file, namesakes), None)
    except OSError, ValueError:
        return None
