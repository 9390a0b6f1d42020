"""Keeping BLAS off the other cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes a millisecond


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A run's products are small. More threads gain nothing, and spin when a core is busy."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
