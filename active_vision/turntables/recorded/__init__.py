"""Turntables made of a user's own photographs or video."""

from pathlib import Path

from active_vision.turntables.options import SourceOptions
from active_vision.turntables.protocol import Turntable
from active_vision.turntables.recorded.photos import Photos, source_files
from active_vision.turntables.recorded.pictures import list_pictures, read_picture

__all__ = ["Photos", "list_pictures", "open_video", "read_picture", "source_files"]


def open_video(path: Path, options: SourceOptions) -> Turntable:
    """Open a clip of a table that turns at a steady speed."""
    from active_vision.turntables.recorded.video import Video  # photos need no FFmpeg

    return Video(path, options)
