"""Enroll objects, name them and give their angle, and turn the table when unsure."""

from active_vision.recognition.belief import Match
from active_vision.recognition.gallery import Gallery
from active_vision.recognition.identification import Identification, Step, identify
from active_vision.recognition.sources import enroll_source, recognize_files

__all__ = [
    "Gallery",
    "Identification",
    "Match",
    "Step",
    "enroll_source",
    "identify",
    "recognize_files",
]
