"""One HTML file that needs nothing else, made of sections of blocks. All text is escaped."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from active_vision.imaging.pictures import Picture
from active_vision.storage import atomic_write


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Facts:
    """A few headline values, each with its label."""

    values: dict[str, str]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    folded: bool = False  # shown only when the caption is clicked


@dataclass(frozen=True)
class Plot:
    """A figure, from `style.save_figure`."""

    files: str
    caption: str
    png: bytes


@dataclass(frozen=True)
class Pictures:
    """Small pictures, each with its label."""

    items: Sequence[tuple[Picture, str]]
    caption: str = ""
    links: Sequence[str] = ()  # for each, the address of its original


@dataclass(frozen=True)
class Replay:
    """A slider over a run. `replay.js` reads the history."""

    history: dict[str, Any]
    panels: Sequence[str]


@dataclass(frozen=True)
class Clouds:
    """Square panes, each with its `box`, its coloured `dots`, and the cameras' `sights`."""

    panes: Sequence[dict[str, Any]]
    caption: str


type Block = Text | Facts | Table | Plot | Pictures | Replay | Clouds


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def picture_uri(picture: Picture, quality: int = 88) -> str:
    """A JPEG as a data URI, from 8 or 16 bits, or from floats in [0, 1]."""
    scale = 255 if picture.dtype.kind == "f" else 255 / np.iinfo(picture.dtype).max
    pixels = cv2.convertScaleAbs(np.maximum(picture, 0), alpha=scale)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return _data_uri(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], "jpeg")


def _data_uri(data: Any, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def render(template: str, **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("active_vision.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "data_uri": _data_uri,
        "picture_uri": picture_uri,
    }
    return environment.get_template(template).render(values).encode(errors="replace")


def write_page(
    folder: Path, title: str, summary: str, sections: Sequence[Section], **opening: Any
) -> Path:
    """Write `report.html` into `folder`. `page.html` says what it may open with."""
    with atomic_write(path := folder / "report.html") as file:
        file.write(render("page.html", title=title, summary=summary, sections=sections, **opening))
    return path
