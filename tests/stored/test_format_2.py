"""A gallery saved at format 2 must open for ever. Never remake it."""

from pathlib import Path

import pytest

from active_vision import Gallery, open_source


def test_gallery():
    gallery = Gallery.load(Path(__file__).parent / "format-2" / "gallery.npz")
    with open_source("rocket", size=32) as rocket, open_source("duck", size=32) as duck:
        gallery.enroll("duck", [duck.capture(angle).picture for angle in range(0, 360, 45)])
        matches = [gallery.recognize(table.capture(90).picture) for table in (rocket, duck)]
    assert [match.name for match in matches] == ["rocket", "duck"]
    assert matches[0].angle == pytest.approx(90, abs=2)
