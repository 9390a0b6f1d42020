"""A gallery saved at format 3 must open for ever. Never remake it."""

from pathlib import Path

import pytest

from active_vision import Gallery, open_source


def test_gallery():
    gallery = Gallery.load(Path(__file__).parent / "format-3" / "gallery.npz")
    with open_source("rocket", size=32) as rocket, open_source("duck", size=32) as duck:
        known, stranger = (gallery.recognize(table.capture(90).picture) for table in (rocket, duck))
    assert (known.name, known.angle, stranger.name) == ("rocket", pytest.approx(90, abs=2), None)
