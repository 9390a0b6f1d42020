"""Subspaces that learn from a stream. Samples are rows; nothing here knows of pictures.

Block sizes and margins over rounding error were set by hand. `scripts/benchmark_engine.py` measures
the speed and the accuracy that they give.
"""

from active_vision.subspace.eigenspace import Eigenspace
from active_vision.subspace.lda import IncrementalLDA

__all__ = ["Eigenspace", "IncrementalLDA"]
