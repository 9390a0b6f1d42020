"""Turntables made of a user's own photographs or video. `video` alone imports FFmpeg.

A limit that names no source was set by hand, and tried on the photos and clips of the tests.
"""

from active_vision.turntables.recorded.photos import Photos, source_files
from active_vision.turntables.recorded.pictures import list_pictures, read_picture

__all__ = ["Photos", "list_pictures", "read_picture", "source_files"]
